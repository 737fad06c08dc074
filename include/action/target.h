/* Finds the run of a job that an alert or a person has named, in a snapshot. No I/O. */
#pragma once

#include "store/json.h"

/* A person gives one name: a slot, slot@host, a job id or a global job id. An alert gives the
 * global job id, the slot and the starter, and then all three must fit. */
struct job_name {
    const char *name;
    const char *slot; /* Or NULL. */
    pid_t starter;    /* Or 0. An evicted job can be back in its slot within a second. */
};

struct matches {
    json_t *slot; /* The last of the snapshot's "slots" that fits. */
    size_t count;
    bool by_cluster;   /* The name is only the first half of their job ids. */
    char choices[400]; /* " slot1_1 (host#2.0#1700000000)" for each, as far as they fit. */
};

struct matches target_match(const json_t *snapshot, struct job_name name);

/* Whether the snapshot names every running job, so that a job that is not in it is not here. */
bool target_list_is_complete(const json_t *snapshot);

struct target {
    struct identity who;
    char cgroup[PATH_MAX];
    double value[VALUE_COUNT]; /* With the node's values. */
};

/* With no snapshot, the node's values are unknown. */
struct target target_from(const json_t *snapshot, const json_t *slot);
