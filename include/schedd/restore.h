/* Takes back what should no longer be in a job's ad: a learned size that has had its one run or is
 * no longer wanted, and the expressions of version 0.1's job transform. */
#pragma once

#include "schedd/resizer.h"

/* While a job is lowered, its Requirements end with this. */
#define NOT_IN_LARGE_SLOT " && !SlotmemSlotTooLarge"

/* Whether the job has something to be taken back. */
bool restore_is_due(const struct schedd_settings *settings, const struct job_ad *job);

/* Takes note of such a job. */
void restore_notice(struct resizer *resizer, const struct job_ad *job);

/* Edits one batch of them, and returns whether more are waiting. */
bool restore_advance(struct resizer *resizer);

/* Prints the lines of an edit that take NOT_IN_LARGE_SLOT off the job, if it has that. */
void restore_print_requirements(FILE *out, const struct job_table *table, const struct queued *job);

/* The length of the owner's part of these Requirements, with *start set to where that begins. */
size_t restore_own_requirements(const char *requirements, const char **start);
