/* How the lender in collectd and the watchdog under the startd know that the other is there. */
#pragma once

#include "base/system.h"

/* The lender calls this once a second, for as long as any job has its memory.high or a loan. */
void lender_keep_alive(const char *run_dir);
bool lender_is_alive(const char *run_dir);

/* The watchdog holds the run directory open under an agreed number, which nobody else can get in
 * the way of. Call it again from time to time, since the directory may be made anew. */
void watchdog_announce(const char *run_dir);
bool watchdog_is_announced(const char *run_dir, int proc, pid_t pid);

/* Whether that process is a watchdog and a child of the startd. Gives the group that it has. */
bool watchdog_verify(const char *run_dir, int proc, pid_t pid, pid_t startd, gid_t *group);
