/* The run of a job that an action was started for, as collectd has just measured it. A sample of
 * the command's own would not know collectd's Reserve, and costs more when memory is short. */
#pragma once

#include "sample/sampler.h"
#include "store/marks.h"

struct measured {
    struct identity who;
    char cgroup[CGROUP_SIZE];
    double value[VALUE_COUNT]; /* With the node's. */
};

/* Returns 0, or the script's exit status after printing why it does nothing. */
int measured_find(const struct sampler *sampler, const char *slot, const char *global_job_id,
                  struct measured *out);

/* `slot` is one of the snapshot's "slots". */
struct measured measured_from(const json_t *snapshot, const json_t *slot);

struct marks measured_marks(const struct sampler *sampler);
