/* When each job is read next: as soon as the kernel reports it at a limit, and otherwise not at
 * all. A job that keeps hitting one, or that nothing reports, is read on a timer instead. */
#pragma once

#include "loan/table.h"

/* Asks to hear of cgroups that come and go in HTCondor's base cgroup, or of its making. Returns
 * whether the watch is new, since it reports nothing that has happened before. */
bool watch_base(int inotify, const struct host *host, const char *jobs_cgroup);

/* Reads each job that is due, or that `also` picks, and sets its next time. Returns whether a job's
 * own limit has changed, or its cgroup has gone. */
bool watch_read_jobs(int inotify, const struct host *host, struct lending *lending,
                     bool (*also)(const struct loan *loan));

/* Makes the jobs due that have had an event. Returns whether the base cgroup has had one. */
bool watch_take_events(int inotify, loans *all);

/* The kernel keeps a watch after its cgroup has been removed. */
void watch_forget(int inotify, struct loan *loan);
