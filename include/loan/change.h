/* A change to a loan, for the log and the journal. Another thread writes it, since a slow disk
 * must not keep throttled jobs waiting for their loans. */
#pragma once

#include "action/decision.h"
#include "loan/plan.h"

/* Those after the first three are overcommit's. */
enum loan_decision {
    DECISION_LEND,
    DECISION_RECALL,
    DECISION_STOP,
    DECISION_OPPORTUNISTIC,
    DECISION_GUARANTEE,
    DECISION_EVICT,
    DECISION_DELAY,
    LOAN_DECISIONS
};

/* The journal and the counters have each as an action of that name. */
extern const char *const LOAN_DECISION_NAMES[LOAN_DECISIONS];

struct loan_change {
    enum loan_decision kind;
    uint64_t cgroup_inode;
    double at;
    unsigned samples_waited;
    struct decision decision;
    struct incident incident; /* Of who it is for, only the slot need be known. */
};

typedef VEC(struct loan_change) loan_changes;

/* Adds an entry if the loan has changed since its last one. */
void loan_change_add(loan_changes *changes, const struct lending *lending, struct loan *loan);

/* The same for its backing, and for an eviction that a dry run has foreseen. */
void loan_change_add_backing(loan_changes *changes, const struct lending *lending,
                             struct loan *loan);

/* `error` is that of apply_eviction(). */
void loan_change_add_eviction(loan_changes *changes, const struct lending *lending,
                              const struct loan *loan, int error);
