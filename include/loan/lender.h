/* Waits for the kernel to report that a job has started, has ended or has reached memory.high, and
 * reviews the loans at once. One thread uses it. */
#pragma once

#include "loan/review.h"

/* What is watched in one job's cgroup. */
struct loan_watch {
    uint64_t inode;
    int watch; /* A one-shot inotify watch, or -1 after its event. */
    bool uses_high;
    double backoff_seconds, backoff_until, event_at, most_held_bytes;
};

struct lender {
    struct review review;
    int inotify, run_watch;
    VEC(struct loan_watch) watches;
    bool due;
    double reviewed_at, ticked_at;
    int rechecks; /* The number of coming seconds in which to review, event or not. */
    int said_error;
};

/* The review's first fields must be set. Returns 0 or a negative errno value. */
int lender_open(struct lender *lender);

/* Call these two in turn. The wait takes a second at most, and ends once `stop` is readable. */
void lender_work(struct lender *lender);
void lender_wait(struct lender *lender, int stop);

/* Removes every memory.high, and lets the loans lapse that are not in use. */
void lender_close(struct lender *lender);
