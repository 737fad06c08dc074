/* Reads a job's pages exactly where the cheap counters leave too much uncertainty. */
#pragma once

#include "sample/exact_shared.h"
#include "sample/measure.h"

/* One job's exact reads. They draw on a credit, so that they stay rare where they cost much. */
struct read_budget {
    uint32_t job;
    struct task *task;     /* The read that is under way, if it did not return at once. */
    double credit_seconds; /* 0 when it is full. */
    double read_seconds;   /* What the latest read took. */
    double read_at;        /* When the latest read of the whole job began. */
    unsigned abandoned;
    bool batched; /* It has just been read along with other jobs. */
    bool alone;   /* It has held up a batch, and so joins no other. */
    struct shared_read shared;
};

/* One for each of the ledger's jobs, in the same order. */
typedef VEC(struct read_budget) read_budgets;

/* Needs each job's holdings, and leaves them up to date. */
void exact_measure(read_budgets *all, const struct movement *moved, struct pass *pass,
                   struct ledger *ledger);
void exact_close(read_budgets *all);
