/* The one change that slotmem makes to a cgroup. `cgroup` is a descriptor from cgroup_open(). */
#pragma once

#include "base/system.h"

/* Never lowers the limit, nor sets one where there is none, and leaves the room in swap as it is.
 * Returns 0 or a negative errno value. */
int cgroup_raise_limit(int cgroup, bool v1, double bytes);
