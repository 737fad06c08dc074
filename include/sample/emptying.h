/* Reads each job's cgroup as its last process ends. HTCondor removes the cgroup moments later, so
 * this has a thread of its own, which never waits for a sample. It needs cgroup v2. */
#pragma once

#include "account/job.h"
#include "base/task.h"

struct last_reading {
    char path[CGROUP_SIZE];
    double at; /* Uptime. */
    struct cgroup_memory memory;
    double since; /* When the cgroup was first seen. It is NaN if that has been emptied before. */
};

typedef VEC(struct last_reading) last_readings;

/* Readings past this many are dropped until some are taken. */
enum { MAX_LAST_READINGS = 8192 };

/* Returns NULL if the thread cannot start. The other functions do nothing with NULL. */
struct task *emptying_start(const struct cgroup_tree *tree, double (*uptime)(void));
void emptying_stop(struct task **task);

/* Watches the jobs' cgroups in this one, those to come too. It need not exist yet. */
void emptying_watch(struct task *task, const char *base);

/* A descriptor that can be polled for new readings, or -1. */
int emptying_descriptor(struct task *task);

/* Appends the readings that are new, oldest first. */
void emptying_take(struct task *task, last_readings *out);
