/* The jobs that have left the queue, as far as learning needs them. The history is read once, and
 * from then on each job is added as it leaves. */
#pragma once

#include "sizing/siblings.h"

/* With no schedd's name in it, since the queue's log gives none. */
struct sibling evidence_sibling(const struct job_ad *job);

/* Adds a job that has ended. */
void evidence_add(struct sibling job);

/* Starts to read the history in the background, if that has not been done, and returns whether it
 * is there. A schedd may keep none. On a failure, it goes on without, and sets `problem`. */
bool evidence_load(const struct condor *condor, const char *history, char problem[PROBLEM_SIZE]);

/* All that it has, with *count set. */
const struct sibling *evidence_jobs(size_t *count);

/* Forgets all, until the next evidence_load(). */
void evidence_drop(void);
