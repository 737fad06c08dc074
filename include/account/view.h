/* One sample as the actions see it, and how the read plugin hands it to notify_slotmem. */
#pragma once

#include "account/alert.h"
#include "account/definitions.h"
#include "account/fresh.h"
#include "account/job.h"

/* How the texts of actions_report.lending begin when only unallocated memory is lent. */
#define LENDING_UNALLOCATED "unallocated memory only, as "

/* The same for actions_report.overcommit. */
#define OVERCOMMIT_IS_LIVE "live"
#define OVERCOMMIT_IS_DRY_RUN "dry run"
#define OVERCOMMIT_IS_HINDERED "no job beyond the RAM, as "

enum { MAX_STARTD_HELPERS = 16 };

struct view_startd {
    pid_t pid; /* 0 if none runs. */
    enum truth uses_cgroups;
    char jobs_cgroup[CGROUP_SIZE]; /* Where it makes its jobs' cgroups, if it does. */
    struct {
        pid_t at[MAX_STARTD_HELPERS]; /* Its children that are no starters, such as cron jobs. */
        size_t count;
    } helpers;
};

struct view {
    bool sampled; /* It is false before the first sample, and after the last. */
    struct sample_timing timing;
    bool complete; /* If so, a job that is not listed has ended. */
    struct subject node;
    VEC(struct subject) jobs;
    VEC(struct subject) ended; /* Those that had a cgroup, for as long as the sampler knows them. */
    struct view_startd startd;
};

/* What notify_slotmem says of itself for the snapshot. It fills this before the first sample. */
struct actions_report {
    const char *mode;
    bool refuses_jobs; /* RefuseJobs is on, and is no dry run. */
    bool lends;        /* The same for Lend. */
    bool overcommits;  /* Overcommit is on, if only as a dry run. */
    const definitions *definitions;
    /* These two change, and may be NULL. */
    const char *_Atomic lending;              /* What the node can lend. */
    const char *_Atomic overcommit;           /* Whether it takes opportunistic jobs. */
    const char *exempt_owners, *exempt_slots; /* Globs. */
};

/* slotmem.so exports one of these. It is inside collectd's memory, where no notification, file or
 * other host can have a say. The number goes up with any change to these types. */
struct view_source {
    size_t subject_size; /* It shows up a plugin of another release. */
    const struct alert_rules *rules;
    const definitions *definitions;
    const struct amount *settings; /* There are SETTING_COUNT. */
    const char *run_dir, *state_dir;
    struct actions_report *actions;
    void (*refresh)(struct view *view); /* Swaps the caller's view for a newer one, if any. */
};

#define VIEW_SOURCE slotmem_view_source_9
#define VIEW_SOURCE_NAME "slotmem_view_source_9"

/* Finds the node, or that run of a job. Returns NULL if it is not there. */
static inline const struct subject *view_find(const struct view *view, const struct identity *who) {
    if (identity_is_node(who))
        return &view->node;
    return VEC_FIND(job, &view->jobs, identity_same_run(&job->who, who));
}
