/* What stays the same on this machine for as long as slotmem runs. */
#pragma once

#include "linux/cgroup.h"

struct host {
    const char *root;        /* It goes before every path, and is "" on a real machine. */
    int proc;                /* The open proc directory. */
    char boot_id[40];        /* Empty if it cannot be read. */
    bool can_inspect;        /* This process may look inside other users' processes. */
    bool can_set_oom_scores; /* It may also set their oom_score_adj, to any value. */
    uint64_t mount_namespace;
    struct cgroup_tree cgroups;
};

/* Returns a negative errno value if /proc cannot be opened. The caller closes `proc`. */
int host_open(struct host *host, const char *root);

struct host_room {
    double available_bytes; /* What new work could get now. */
    double least_cap_bytes; /* NaN if there is no cap. */
};

/* Reads the node, and every cap on `jobs_cgroup`, which may be "". */
struct host_room host_read_room(const struct host *host, const char *jobs_cgroup);
