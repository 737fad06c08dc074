/* The limits that hold a cgroup from above, such as MemoryMax on a systemd unit or slice. */
#pragma once

#include "linux/cgroup.h"

struct cgroup_cap {
    double limit_bytes; /* NaN if there is none. */
    double room_bytes;  /* With the cache that would give way. Infinite if there is no limit. */
    double least_limit_bytes; /* The smallest of them all, or NaN. */
};

/* The limit with the least room, of this cgroup and those above it. It need not exist yet. The
 * room is NaN if it cannot be read. */
struct cgroup_cap cgroup_read_cap(const struct cgroup_tree *tree, const char *path);
