/* `slotmem learn`: learn.c decides when to look, learn_pass.c what to edit, and learn_pool.c how
 * large a request the pool can run. */
#pragma once

#include "account/learner.h"

struct learning {
    struct condor condor;
    enum learn_mode mode;
    char max_request[256]; /* SLOTMEM_MAX_REQUEST_MEMORY, which may be an expression. */
    char history_file[PATH_MAX];
    char log_dir[PATH_MAX]; /* Decisions are printed if this is empty. */

    /* The pass sets these. */
    size_t queued_jobs, changed_jobs; /* In the queue, and of those, with a learned size. */
    size_t ended_jobs;                /* How many of the history's are kept. */
    char problem[PROBLEM_SIZE];       /* Empty if all went well. */
};

/* Reads the queue and what is new in the history, and edits each group whose size has changed. */
void learn_pass(struct learning *learning);

/* Leaves one line, about the group of that job or, for NULL, about learning as a whole. */
void learn_record(struct learning *learning, const struct sibling *job, const char *outcome);

/* How much of the wanted request a job may have. NaN if the pool does not say. */
double learn_cap_mib(struct learning *learning, double first_mib, double wanted_mib);
