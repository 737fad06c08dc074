/* The order in which the kernel's OOM killer takes processes. */
#pragma once

#include "linux/host.h"

/* Gives every process in the cgroup, and in those below it, that oom_score_adj. Their children
 * inherit it, and none can go below it. `cgroup` is the open directory of `path`. Returns 0, or a
 * negative errno value: -EAGAIN if new processes with another score kept turning up. */
int oom_score_set(const struct host *host, int cgroup, const char *path, int score);
