/* A change to a loan, for the log and the journal. Another thread writes it, since a slow disk
 * must not keep throttled jobs waiting for their loans. */
#pragma once

#include "action/decision.h"
#include "loan/plan.h"

struct loan_change {
    const char *action; /* "lend", "recall" or "hold". */
    struct incident incident;
    struct decision decision;
};

typedef VEC(struct loan_change) loan_changes;

/* Adds an entry if the loan has changed. */
void loan_change_add(loan_changes *changes, const struct lending *lending, const struct loan *loan,
                     const struct loan *before, const double values[VALUE_COUNT]);

void loan_change_record(struct decision_journal *journal, struct loan_change change);
