/* Some jobs of one owner, with their whole ads, which one call to the schedd fetches. An ad that
 * HTCondor's tools choke on can then hold up only its own owner's jobs. */
#pragma once

#include "condor/job_ad.h"
#include "condor/whole_ad.h"

enum { BATCH_JOBS = 500 };

/* For the caller to allocate zeroed, since it is large. */
struct batch {
    size_t count;
    struct job_ad jobs[BATCH_JOBS];
    struct whole_ad ads[BATCH_JOBS]; /* Empty for a job that has left, or is past the limits. */
    struct trial trials[BATCH_JOBS];
};

struct job_id batch_id(const struct job_ad *job);

/* False if the batch is full, or has another owner's jobs. */
bool batch_add(struct batch *batch, const struct job_ad *job);

/* On failure, condor->problem says why. */
bool batch_fetch(struct condor *condor, struct batch *batch);

/* The job's ad, or NULL if it has none. */
const struct whole_ad *batch_ad(const struct batch *batch, size_t job);

/* Evaluates the expression in each ad, and leaves the results in `trials`. */
bool batch_evaluate(struct condor *condor, struct batch *batch, const char *changes,
                    const char *expression);

void batch_clear(struct batch *batch);
