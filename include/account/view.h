/* One sample as the actions see it, and how the read plugin hands it to notify_slotmem. */
#pragma once

#include "account/alert.h"
#include "account/fresh.h"

struct view {
    uint64_t sequence; /* It is 0 before the first sample. */
    struct sample_timing timing;
    bool complete; /* If so, a job that is not listed has ended. */
    struct subject node;
    VEC(struct subject) jobs;
};

/* slotmem.so exports one of these. It is inside collectd's memory, where no notification, file or
 * other host can have a say. The number goes up with any change to these types. */
struct view_source {
    size_t subject_size; /* It shows up a plugin of another release. */
    const struct alert_rules *rules;
    const char *run_dir, *state_dir;
    const char **actions_mode; /* notify_slotmem sets it before the first sample. */
    /* Brings the caller's copy up to date. Returns false if memory has run out. */
    bool (*refresh)(struct view *copy);
};

#define VIEW_SOURCE slotmem_view_source_2
#define VIEW_SOURCE_NAME "slotmem_view_source_2"

bool view_copy(struct view *to, const struct view *from);

/* Finds the node, or that run of a job. Returns NULL if it is not there. */
const struct subject *view_find(const struct view *view, const struct identity *who);
