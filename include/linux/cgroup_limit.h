/* The limits that slotmem changes in a job's cgroup: memory.max and memory.high.
 * `cgroup` is a descriptor from cgroup_open(). Failures are negative errno values. */
#pragma once

#include "base/system.h"

struct cgroup_limits {
    double max_bytes, high_bytes; /* Each is infinite where there is none. */
    double charged_bytes;         /* memory.current. */
    double held_bytes;            /* The part of that which cannot be dropped. */
    double mapped_bytes;          /* The page cache that it has mapped. */
    double swap_bytes;
    /* The rest are 0 on v1. The first two count from the cgroup's start. */
    double hits; /* How often it has run into either limit. */
    double refaulted_bytes;
    double tasks;
};

/* -ENOENT once the cgroup has gone. */
int cgroup_read_limits(int cgroup, bool v1, struct cgroup_limits *out);

/* NaN on v1. */
double cgroup_cpu_seconds(int cgroup);

/* A limit below what the cgroup is charged for blocks while the kernel reclaims, and the kernel
 * kills the job if that is not enough. The room in swap stays as it is. */
int cgroup_set_max(int cgroup, bool v1, double bytes);

/* These need cgroup v2. An infinite size removes memory.high, and a low one may block. */
int cgroup_set_high(int cgroup, double bytes);
int cgroup_thaw(int cgroup);

/* Lets that group write memory.high too, which needs CAP_CHOWN. Nobody else does this, so it also
 * tells slotmem's memory.high from one that an admin has set. */
int cgroup_delegate_high(int cgroup, gid_t group);
bool cgroup_high_is_delegated(int cgroup);
