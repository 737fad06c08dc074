/* The memory controller, v1 or v2. A `path` is as /proc/PID/cgroup gives it. */
#pragma once

#include "linux/mounts.h"

/* A cgroup's counters may trail the truth by this much. */
#define CGROUP_LAG_BYTES (4 * MIB)

struct cgroup_tree {
    bool found, v1;
    char dir[512]; /* Where it is mounted. */
    char top[256]; /* The cgroup that this directory shows. */
};

/* Unknown figures are NaN, and so is the limit where there is none. */
struct cgroup_memory {
    uint64_t inode; /* A cgroup that is made anew under the same name has another. */
    bool uses_high; /* It has a memory.high. */
    uid_t owner;    /* HTCondor gives it to the job's user. */
    double anon_bytes, shmem_bytes, cache_bytes, swap_bytes, limit_bytes, stall_ratio, oom_kills;
    double swap_charged_bytes; /* Its swap, with the pages that are in RAM too. Unknown on v1. */
    double locked_bytes;       /* Files that are locked into RAM. They are not in the cache. */
    double dirty_bytes;        /* The part of the cache that has yet to be written. */
    double mapped_bytes;       /* The part of the cache that is mapped, at least. */
    double kernel_bytes;       /* Page tables, socket and pipe buffers, stacks. Unknown on v1. */
    double kernel_cache_bytes; /* What the kernel holds for it, and can drop. */
    /* The rest count from the cgroup's start. The peak includes both kinds of cache. */
    double peak_bytes;
    uint64_t
        stat_inode; /* Of the cgroup whose memory.stat was read: this one, or its only child. */
    double faulted_bytes; /* The most anonymous memory that its page faults can have made. */
    double reclaimed_bytes, refaulted_bytes; /* Pages taken from it, and those that came back. */
    double swapped_in_bytes;                 /* The anonymous part of the latter. */
    double limit_hits;                       /* How often it has reached a limit. */
    double limit_ooms; /* How often its own limit has called the OOM killer. 0 until a kill. */
    double ooms;       /* The same, with the limits inside it. Unknown on v1. */
};

/* What the cgroup is charged for, and the kernel cannot drop. */
static inline double cgroup_held_bytes(const struct cgroup_memory *memory) {
    return memory->anon_bytes + memory->shmem_bytes + memory->locked_bytes +
           fmax(memory->kernel_bytes, 0);
}

/* `root` goes before the mount's path: "" but for fixture trees. */
struct cgroup_tree cgroup_find_tree(const char *root, const struct mounts *mounts);

/* Returns a descriptor of the cgroup's directory, or a negative errno value. */
int cgroup_open(const struct cgroup_tree *tree, const char *path);

/* 1 if only root could have made this cgroup, which may have gone since. Users can name theirs as
 * they like. Otherwise 0, or a negative errno value. */
int cgroup_made_by_root(const struct cgroup_tree *tree, const char *path);

/* Whether it is known to hold no process. */
bool cgroup_is_empty(const struct cgroup_tree *tree, const char *path);

/* The figures include the cgroups below. -ENOENT once it has gone. */
int cgroup_read(const struct cgroup_tree *tree, const char *path, struct cgroup_memory *out);

/* Only what comes from memory.stat and memory.swap.current. Returns 0 or a negative errno value. */
int cgroup_read_stat(int cgroup, bool v1, struct cgroup_memory *out);

/* For v2, out->swap_charged_bytes must be set. */
bool cgroup_parse_stat(const char *text, bool v1, struct cgroup_memory *out);

/* Sets *out to NaN for "no limit", and on a failure. */
int cgroup_read_bytes(int cgroup, const char *name, double *out);
