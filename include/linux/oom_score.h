/* The order in which the kernel's OOM killer takes processes. */
#pragma once

#include "linux/host.h"

enum { HIGHEST_OOM_SCORE = 1000 };

/* Gives every process in the cgroup, and in those below it, that oom_score_adj. Their children
 * inherit it, and none can go below it. `cgroup` is the open directory of `path`. Returns 0, or a
 * negative errno value: -EACCES or -EPERM if the kernel refuses, and others if the job has more
 * processes or cgroups than can be gone through in a moment. */
int oom_score_set(const struct host *host, int cgroup, const char *path, int score);
