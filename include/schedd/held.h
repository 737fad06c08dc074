/* Sees each job that is held for memory through to its next run, or says why there is none. A
 * borrower that has been evicted gets a request that holds its peak in the same way. */
#pragma once

#include "schedd/resizer.h"

/* Takes note of a job that has changed. */
void held_notice(struct resizer *resizer, const struct job_ad *job);

/* Takes the next step for each job that is due: its new request, or its release. Returns whether
 * some have had to wait for the next call. */
bool held_advance(struct resizer *resizer);

/* A kill teaches nothing while the node may yet say, or has said, that it was the node's fault. */
bool held_is_blameless(struct job_id id);
