/* A node that works off a queue, in steps of ten seconds. Under the policy, the lender's own plan
 * decides. The startd, the samples and the OOM killer are modelled. Sizes are in MiB. */
#pragma once

#include "base/common.h"

enum { STEP_SECONDS = 10 };

struct task_curve {
    double request;
    const double *used; /* In each step. */
    size_t steps;
    bool opts_out;
};

struct model {
    double cores, ram, advertised;
    bool has_policy;
    /* In such a step all of slotmem is dead. It may be NULL. */
    bool (*is_dead)(unsigned step);
};

struct tally {
    double seconds;                    /* Until the queue was empty, and the last job had ended. */
    double done_seconds, lost_seconds; /* Of the runs that finished, and of the others. */
    double busy_seconds, busy_work;    /* Until the last job first started, and the run time by then
                                          that was not lost. */
    double opt_out_wait;               /* The sum over the jobs that opt out. */
    unsigned opportunistic, evicted;
    unsigned killed;            /* Runs that the kernel ended, and that ran again. */
    unsigned guaranteed_killed; /* Any others. They stay held. */
    double most_guaranteed;     /* The largest sum of the guaranteed jobs' allocations. */
};

/* The policy's Reserve, and what the system itself uses, as shares of the RAM. */
#define RESERVE_SHARE 0.1
#define SYSTEM_SHARE 0.01

struct tally model_run(const struct model *model, struct task_curve *tasks, size_t count);
