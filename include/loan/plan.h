/* Decides every loan on the node. A loan is a memory.max above the one that HTCondor gave the job,
 * or the whole slot of an opportunistic job.
 * There is no I/O here, and times are uptimes.
 *
 * The kernel keeps bystanders safe, so nothing has to react in time. Where the OOM killer's order
 * can be set, it takes every borrower before any bystander, and all that is free can be lent.
 * Elsewhere a loan is made only if every job could still fill its limit at once. */
#pragma once

#include "loan/lending.h"

void loans_plan(struct lending *lending);

/* What could be lent now; and the same if that may be memory that jobs leave idle. */
double loans_spare(const struct lending *lending);
double loans_idle_spare(const struct lending *lending);

/* Whether loans must be called back. */
bool loans_are_short(const struct lending *lending);

/* Whether it needs its limit raised now, and may have that. */
bool loan_is_wanted(const struct loan *loan);
