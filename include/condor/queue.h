/* What only HTCondor can work out about a job in the queue, since it takes expressions. */
#pragma once

#include "condor/client.h"

/* Unknown numbers are NaN. */
struct queued_job {
    double request_bytes, cpus;
    double required_bytes; /* N if its requirements cannot hold without `Memory >= N`, or else 0. */
    bool other_release;    /* It has a periodic release of its own, or the site has one. */
};

/* `id` is such as "17.0". On failure, condor->problem says why. */
bool queue_read_job(struct condor *condor, const char *id, struct queued_job *out);
