/* A change to a loan, for the log and the journal. It is noted first and recorded later, as a slow
 * disk must not keep other jobs at their brakes. */
#pragma once

#include "action/decision.h"
#include "action/loan.h"

struct loan_note {
    const char *action; /* "lend", "recall" or "hold". */
    struct incident incident;
    struct decision decision;
};

typedef VEC(struct loan_note) loan_notes;

/* Adds a note if the loan has changed. */
void loan_note_change(loan_notes *notes, const struct lending *lending, const struct loan *loan,
                      const struct loan *before, const double values[VALUE_COUNT]);

void loan_note_record(struct decision_journal *journal, struct loan_note note);
