/* How the lender in collectd and the watchdog under the startd know that the other is there. */
#pragma once

#include "base/system.h"

/* Opens the file that root locks for a review of the loans. */
int loans_open_lock(const char *run_dir);

/* The lender calls this once a second, for as long as it answers jobs that reach memory.high. */
void lender_keep_alive(const char *run_dir);
bool lender_is_alive(const char *run_dir);

/* The watchdog holds a lock, for as long as the descriptor that this returns is open. */
int watchdog_announce(const char *run_dir);

/* Returns whether a watchdog runs, and gives the group that it runs with. */
bool watchdog_find(const char *run_dir, int proc, pid_t startd, gid_t *group);
