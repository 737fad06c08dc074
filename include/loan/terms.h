/* What the lender takes from the config and from the latest sample. It reads all else itself, so a
 * sample that is late or wrong can cost a job its loan, but never a bystander its memory. */
#pragma once

#include "account/view.h"
#include "action/policy.h"

struct terms_job {
    uint64_t cgroup_inode; /* 0 if it has no cgroup. */
    pid_t starter;
    uint64_t starter_ticks;
    char slot[NAME_SIZE];
    double allocated_bytes, used_bytes, started_at;
    enum truth may_give_way;
    bool exempt; /* Or it may be, for all that is known. */
};

struct terms {
    bool lends; /* Lend is on, and is no dry run. */
    double factor, reserve_bytes, total_bytes, allocated_bytes, unallocated_bytes;
    double interval;
    bool overcommits, overcommits_live;
    double warm_up_seconds, promote_seconds;
    struct view_startd startd;
    VEC(struct terms_job) jobs; /* The caller frees these. */
};

/* `settings` has SETTING_COUNT items. Returns false if memory has run out. */
bool terms_from(const struct view *view, const struct policy *policy, const struct amount *settings,
                struct terms *out);

/* What keeps the node from lending what jobs leave idle. */
enum obstacle {
    OBSTACLE_UNKNOWN,
    OBSTACLE_NONE,
    OBSTACLE_V1,
    OBSTACLE_CAPABILITIES,
    OBSTACLE_SCORES_REFUSED,
    OBSTACLE_NO_WATCHDOG,
    OBSTACLE_JOB_WITHOUT_CGROUP,
    OBSTACLE_CANNOT_WRITE,
    OBSTACLE_NO_CGROUPS,
};

/* A constant that says whether the node takes opportunistic jobs, and why not. It is "" where
 * Overcommit is off, and NULL while it is not known. */
const char *terms_describe_overcommit(const struct policy *policy, bool paused,
                                      enum obstacle obstacle);

/* A constant that says what the node can lend, and why no more. NULL while that is not known. */
const char *terms_describe(const struct view *view, const struct policy *policy, bool paused,
                           enum obstacle obstacle);
