/* The part of lending that follows the samples, and may wait for a disk. It names, logs and counts
 * the lender's changes, and puts jobs that have no limit on their loans. */
#pragma once

#include "action/target.h"
#include "linux/host.h"
#include "loan/change.h"
#include "store/tags.h"

#include <stdatomic.h>

struct decided_run {
    pid_t starter;
    uint64_t starter_ticks;
    enum outcome outcome;
};

/* The caller sets the fields up to `factor`, and zeroes the rest. */
struct loan_record {
    const struct host *host;
    const struct policy *policy;
    struct decision_journal *journal;
    double factor;

    loan_changes unnamed; /* A change waits until a sample says which job it was for. */
    VEC(struct decided_run) decided;
    atomic_ulong outcomes[LOAN_DECISIONS][COUNTED_OUTCOMES];
};

/* Writes the unnamed changes whose jobs are known by now, or with `all` every one. */
void loan_record_changes(struct loan_record *record, const struct view *view, bool all);

/* Call it for each new sample, before any action follows that. */
void loan_record_sample(struct loan_record *record, const struct view *view, bool paused);

/* Whether slotmem has raised the job's limit. One that has no limit is on its loan until the node
 * is known to have no headroom. */
bool job_is_on_loan(struct tags tags, const struct host *host, const struct target *job);
