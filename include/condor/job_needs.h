/* What a job asks of a slot. Only HTCondor can work that out, since it takes expressions. */
#pragma once

#include "condor/whole_ad.h"

/* In a job's ad, this gives N if its requirements cannot hold without `Memory >= N`, or else 0. */
extern const char JOB_REQUIRED_MEMORY[];

/* Unknown numbers are NaN. */
struct job_needs {
    double request_bytes, cpus;
    double required_bytes; /* By JOB_REQUIRED_MEMORY. */
    bool may_be_cut_short; /* See condor/first_run.h. */
    bool depends_on_slot;  /* That is why its memory or its cores are unknown. */
};

/* All is unknown for an empty ad. On failure, condor->problem says why. */
bool job_needs_read(struct condor *condor, const struct whole_ad *ad, struct job_needs *out);
