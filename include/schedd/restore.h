/* Takes back what should no longer be in a job's ad: a learned size that has had its one run or is
 * no longer wanted, and the expressions of version 0.1's job transform. */
#pragma once

#include "schedd/resizer.h"

/* Whether the job has something to be taken back. */
bool restore_is_due(const struct resizer *resizer, const struct job_ad *job);

/* Takes note of such a job. */
void restore_notice(struct resizer *resizer, const struct job_ad *job);

/* Edits one batch of them, and returns whether more are waiting. */
bool restore_advance(struct resizer *resizer);
