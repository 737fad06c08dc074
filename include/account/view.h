/* One sample as the actions see it, and how the read plugin hands it to notify_slotmem. */
#pragma once

#include "account/alert.h"
#include "account/definitions.h"
#include "account/fresh.h"

struct view {
    bool sampled; /* It is false before the first sample, and after the last. */
    struct sample_timing timing;
    bool complete; /* If so, a job that is not listed has ended. */
    struct subject node;
    VEC(struct subject) jobs;
};

/* What notify_slotmem says of itself for the snapshot. It fills this before the first sample. */
struct actions_report {
    const char *mode;
    bool refuses_jobs; /* RefuseJobs is on, and is no dry run. */
    const definitions *definitions;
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

#define VIEW_SOURCE slotmem_view_source_6
#define VIEW_SOURCE_NAME "slotmem_view_source_6"

/* Finds the node, or that run of a job. Returns NULL if it is not there. */
static inline const struct subject *view_find(const struct view *view, const struct identity *who) {
    if (identity_is_node(who))
        return &view->node;
    return VEC_FIND(job, &view->jobs, identity_same_run(&job->who, who));
}
