/* Gives each job the last reading of its cgroup, even a job that no sample has seen. */
#pragma once

#include "sample/cgroups.h"
#include "sample/emptying.h"

struct last_peaks {
    struct task *watcher;
    last_readings waiting; /* HTCondor's history has yet to say whose these are. */
    bool limited;          /* The latest job to end had a limit. */
};

void last_peaks_open(struct last_peaks *last, const struct pass *pass);
void last_peaks_close(struct last_peaks *last);

/* Call it once the jobs' cgroups have been found. */
void last_peaks_watch(struct last_peaks *last, const cgroup_bases *bases,
                      const struct ledger *ledger);

/* Call it once the history has been taken, and before the cgroups are read again. */
void last_peaks_take(struct last_peaks *last, const struct layout *layout, struct pass *pass,
                     struct ledger *ledger);

/* Between samples: gives running jobs their last readings, while their starters can still pass a
 * peak on to the job's ad. Returns whether one has risen by enough to change any advice. */
bool last_peaks_take_early(struct last_peaks *last, struct ledger *ledger);

/* The first waiting reading of that cgroup since that uptime that shows an OOM kill, or NULL. */
const struct last_reading *last_peaks_find_killed(struct last_peaks *last, const char *path,
                                                  double since);
