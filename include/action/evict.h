/* Ends one run of one job, by way of HTCondor's own daemons. */
#pragma once

#include "action/result.h"
#include "condor/startd.h"
#include "sample/sampler.h"
#include "store/tags.h"

/* The job goes back to the queue. It is killed if it is still there after the grace time. */
struct result evict_vacate(const struct host *host, struct tags tags, const struct identity *who,
                           double grace_seconds);

/* The same with no grace time, and no wait. Returns 0 or a negative errno value. */
int evict_at_once(const struct host *host, struct tags tags, const struct identity *who);

/* The startd holds the job, with a reason from which the access point takes its next size.
 * It goes on once the job has left. */
struct result evict_requeue(const struct host *host, struct tags tags, struct condor *startd,
                            const struct identity *who, const char *reason, double wait_seconds);
