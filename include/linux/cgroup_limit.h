/* All that slotmem changes in a job's cgroup: memory.max, memory.high and cgroup.freeze.
 * `cgroup` is a descriptor from cgroup_open(). Failures are negative errno values. */
#pragma once

#include "base/system.h"

struct cgroup_limits {
    double max_bytes, high_bytes; /* Each is infinite where there is none. */
    double held_bytes;            /* What is charged and cannot be dropped. */
    double proven_bytes; /* The same from the counters, which lag, and never with cache in it. */
    double swap_bytes;
};

/* -ENOENT once the cgroup has gone. */
int cgroup_read_limits(int cgroup, bool v1, struct cgroup_limits *out);

/* A limit below what the job holds kills it. The room in swap stays as it is. */
int cgroup_set_max(int cgroup, bool v1, double bytes);

/* These need cgroup v2. An infinite size removes memory.high. */
int cgroup_set_high(int cgroup, double bytes);
int cgroup_set_frozen(int cgroup, bool frozen);
bool cgroup_is_frozen(int cgroup);

/* Lets that group make those changes too. It needs CAP_CHOWN. */
int cgroup_delegate_limits(int cgroup, bool v1, gid_t group);
