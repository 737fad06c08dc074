/* Keeps a page that is on its way to swap from counting twice.
 *
 * On cgroup v2, memory.swap.current is always up to date, but memory.stat can be two seconds old.
 * So while a job's pages move, the sum of the two is more than the job ever had. */
#pragma once

#include "account/job.h"

/* Lowers the job's swap to what is certain, or makes it unknown if it is too soon to tell.
 * `anon_bytes` is the anonymous part of its used. */
void swap_confirm(struct job *job, double anon_bytes, double now);
