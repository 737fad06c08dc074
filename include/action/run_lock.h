/* Locks that keep two runs of one action apart. */
#pragma once

#include "base/common.h"

/* Locks a file in the run directory, and returns the descriptor that holds the lock. Only the
 * file's owner can open it, so no ordinary user can hold it. Without `wait`, a lock that is held
 * gives -EWOULDBLOCK. Other failures are negative errno values too. */
int run_lock_take(const char *run_dir, const char *name, bool wait);
