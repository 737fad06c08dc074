/* How the lender in collectd and the guard under the startd know that the other is there. */
#pragma once

#include "base/system.h"

/* Opens the file that root locks for a review of the loans. */
int loans_open_lock(const char *run_dir);

/* The lender beats once a second, for as long as it serves the brakes. */
void lender_keep_alive(const char *run_dir);
bool lender_is_alive(const char *run_dir);

/* The guard holds a lock, for as long as the descriptor that this returns is open. */
int watchdog_announce(const char *run_dir);

/* Finds the guard's group, if there is a guard. */
bool watchdog_find(const char *run_dir, int proc, pid_t startd, gid_t *group);
