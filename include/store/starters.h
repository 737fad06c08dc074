/* How to reach each running job's starter. Only root can read that in the job's directory, and the
 * startd's cron job needs it, so collectd keeps a copy that HTCondor's user alone can read. */
#pragma once

#include "condor/chirp.h"
#include "sample/sampler.h"

struct copied_starter {
    uint32_t serial;
    pid_t pid;
    uint64_t ticks;
    unsigned tries_left;
};

typedef VEC(struct copied_starter) copied_starters;

/* Copies the addresses of new jobs, and removes those of jobs that have ended. */
void starters_copy_addresses(copied_starters *shared, const struct sampler *sampler,
                             const char *run_dir);

bool starters_load(const char *run_dir, const char *boot_id, const struct identity *who,
                   struct chirp_address *out);
