/* One review of all loans: reads the node, plans, and sets the kernel's limits. */
#pragma once

#include "action/exempt.h"
#include "loan/change.h"
#include "loan/table.h"

enum reviewer {
    BY_LENDER,   /* collectd's thread, which alone freezes and stops jobs. */
    BY_COMMAND,  /* `slotmem grow`. */
    BY_WATCHDOG, /* The startd's cron job, which only takes back, and stores nothing. */
};

/* The caller sets the fields up to `exempt`, and zeroes the rest. */
struct review {
    enum reviewer by;
    const struct host *host;
    const char *run_dir, *state_dir;
    const struct exemptions *exempt; /* May be NULL. */

    struct lending lending;      /* The outcome of the latest review. */
    double node_available_bytes; /* What the node had then. */
    loan_changes changes;        /* What has changed. The caller takes these. */
    char jobs_cgroup[CGROUP_SIZE];
    bool active;    /* Some job has a loan, or may get one. */
    bool unsettled; /* The next sample may change the outcome. */
    bool save_failing, said_no_chown;
};

/* Returns 0, or a negative errno value: -EAGAIN if it should be tried again at once. Without
 * `lends`, and under a pause, no limit rises, memory.high is removed, and unused loans lapse. */
int loans_review(struct review *review, bool lends);
