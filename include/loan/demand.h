/* What one job's readings say of its need for memory. There is no I/O here, and times are uptimes.
 *
 * A job must not see that it could borrow, so its memory.max rises only at the last moment.
 * memory.high, a little below, reports the job and holds it back for as long as that takes. */
#pragma once

#include "linux/cgroup_limit.h"

/* The kernel charges a cgroup in batches, and at memory.high puts one task to sleep for each. */
#define BATCH_BYTES (256 * KIB)

struct demand {
    double bytes;             /* What it holds, and some of what it has swapped out. */
    double rise_bytes;        /* Since the reading before. */
    double top_bytes, top_at; /* The most that it has lately come to, and when it last did. */
    bool growing;             /* These two are judged over a quarter of a second or more. */
    bool hampered;            /* It keeps running into memory.high, and does not grow. */
    /* Where it last stopped short of its limit. It must grow from there to need more. */
    double rest_bytes, rested_at;
    struct {
        double at, top_bytes, hits, refaulted_bytes;
        bool hampered;
    } since;
};

void demand_follow(struct demand *demand, const struct cgroup_limits *found, double now);

/* Notes that it has stopped short of that limit. */
void demand_rest(struct demand *demand, double limit_bytes, double now);

/* Whether it has grown notably toward that limit since, and whether that was long ago. */
bool demand_has_moved_on(const struct demand *demand, double limit_bytes);
bool demand_rest_is_old(const struct demand *demand, double now);

/* How near its limit a job must come before that is raised. */
double demand_last_moment(double limit_bytes, const struct cgroup_limits *found);

/* memory.high for a job that is still far from its limit, and for one that has come near. */
double demand_far_high(double limit_bytes, const struct cgroup_limits *found);
double demand_near_high(double limit_bytes, const struct cgroup_limits *found);
