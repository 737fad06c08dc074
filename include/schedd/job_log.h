/* Tells an owner of a change in the job's own log. No tool can write there but by a hold or a
 * release. So the job's ad names the attributes that HTCondor is to log with each of its events. */
#pragma once

#include "schedd/job_table.h"

/* Prints the line of an edit that begins or ends that, if one is needed. */
void job_log_print_edit(FILE *out, const struct job_table *table, const struct queued *job,
                        bool tells);
