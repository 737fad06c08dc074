/* One review of all loans: reads the node, plans, and sets the kernel's limits. */
#pragma once

#include "action/decision.h"
#include "action/loan_book.h"

enum reviewer {
    BY_LENDER,  /* collectd's thread, which alone freezes and stops jobs. */
    BY_COMMAND, /* `slotmem grow`. */
    BY_GUARD,   /* It only takes back, and stores nothing. */
};

/* The caller sets the first four fields, and zeroes the rest. */
struct review {
    enum reviewer by;
    const struct host *host;
    struct decision_journal journal; /* It has the directories. */
    const struct exemptions *exempt; /* May be NULL. */

    struct lending lending;      /* The outcome of the latest review. */
    double node_available_bytes; /* What the node had then. */
    char jobs_cgroup[CGROUP_SIZE];
    bool active;    /* Some job has a loan, or may get one. */
    bool unsettled; /* The next sample may change the outcome. */
    bool save_failing, said_unshared;
};

/* Returns 0, or a negative errno value: -EAGAIN if it should be tried again at once. Without
 * `lends`, every brake is lifted, and loans that are not in use lapse. */
int loans_review(struct review *review, bool lends);

/* What the node could give its jobs at this moment. */
double loans_available(const struct review *review);

/* The lender beats once a second, for as long as it serves the brakes. */
void lender_beat(const char *run_dir);
bool lender_lives(const char *run_dir);

/* The guard holds a lock, for as long as the descriptor that this returns is open. */
int guard_announce(const char *run_dir);
