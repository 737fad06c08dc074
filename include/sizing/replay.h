/* Runs the learner over a history, and compares what it would have asked for with what was. */
#pragma once

#include "sizing/siblings.h"

struct replay_score {
    double lowered, raised;
    /* The rest covers only the scored jobs, which have a request, a peak and a run time. */
    double scored;
    double by_htcondor;                    /* Their peak is HTCondor's figure, not slotmem's. */
    double reruns;                         /* They fit their request, but not the learned size. */
    double spared;                         /* They fit the learned size, but not their request. */
    double used, as_requested, as_learned; /* In MiB-seconds. */
};

/* Sets `learned_mib` of each job in a sorted set. No job is raised above `max_request_mib`.
 * Returns false if memory runs out. */
bool replay_run(struct siblings *set, double max_request_mib, struct replay_score *out);
