/* Sets waiting jobs' requests to what their siblings needed. sizing/learner.h has the rule. */
#pragma once

#include "schedd/resizer.h"

/* These take note of a job that has changed, and of one that leaves the queue. */
void learning_notice(struct queued *record, const struct job_ad *job);
void learning_notice_leaving(const struct job_ad *job);

/* Weighs the groups that have changed, and edits one batch of jobs. Unless it is told to hurry, it
 * rests between such steps, to spare the schedd. Returns whether more is to be done. */
bool learning_advance(struct resizer *resizer, bool hurry);

/* Forgets all, for when learning is off. */
void learning_stop(void);
