/* How large a request may be. HTCondor holds the daemon to none of the limits that bind an owner,
 * so it keeps to them by itself. */
#pragma once

#include "schedd/batch.h"
#include "schedd/pool.h"
#include "schedd/settings.h"

/* Sizes are in MiB. */
struct raise {
    const struct whole_ad *ad; /* NULL leaves this one out. */
    double present_mib;        /* The job may have this much, whatever the limits say. */
    double mib;                /* What is wanted, and afterwards what is allowed. */
    char limit[128];           /* If that is less, a clause that says why. */
    double too_little_mib;     /* No more than this would be as bad as no raise. */
};

/* Takes up to BATCH_JOBS. Returns false, with the cause in condor->problem, if any limit is
 * unknown. With POOL_EVERY_SLOT the jobs must be siblings, since the first stands for all in the
 * pool. */
bool limits_apply(struct condor *condor, const struct schedd_settings *settings,
                  enum pool_test test, struct raise *raises, size_t count);

/* The same for a batch, with one raise for each job. Its ads are fetched only if a job is to get
 * more than it is sure of, and a job whose ad is missing gets no more than that. */
bool limits_fetch_and_apply(struct condor *condor, const struct schedd_settings *settings,
                            enum pool_test test, struct batch *batch, struct raise *raises);
