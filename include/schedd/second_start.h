/* Finds out whether a job would come through a lowered run that fails. HTCondor evaluates the job's
 * rules and the site's, in each state on the way to the end of a second run. */
#pragma once

#include "schedd/batch.h"
#include "schedd/settings.h"

struct lowered_run {
    double mib;
    double seconds;   /* How long a run may take. */
    double submitted; /* When the first of the jobs was. */
};

/* Sets why_not[i] to a clause for each job that must not be lowered, and to NULL for the others.
 * The batch's ads must have been fetched. On failure, condor->problem says why. */
bool second_start_check(struct condor *condor, const struct schedd_settings *settings,
                        const struct batch *batch, struct lowered_run run, const char **why_not);
