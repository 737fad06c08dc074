/* What a lowered job has in its ad, so that it comes to no harm even if the daemon dies.
 *
 * A lowered run that exits badly goes back to the queue, and not to the history. There it waits, as
 * does one that was evicted or released, until the daemon has given it its request back. */
#pragma once

#include "schedd/resizer.h"

/* Whether the job's expressions can be given slotmem's term, and be had back. */
bool lowering_is_possible(const struct job_table *table, const struct queued *job);

/* This changes with the job's periodic rules and with the site's, which were checked for it. */
double lowering_rules_key(const struct schedd_settings *settings, const struct job_ad *job);

/* The job keeps out of large slots that were claimed before this time. NaN if it has none. */
double lowering_time(const struct job_table *table, const struct queued *job);

/* A job could start in its small slot while its request is being restored, and would then not be
 * known for a lowered one. So it is first kept from starting. Returns whether it printed that. */
bool lowering_print_halt(FILE *out, const struct job_ad *job);

/* These print the lines of an edit that adds it all, and of one that takes off what is there. */
void lowering_print(FILE *out, const struct resizer *resizer, const struct queued *record,
                    const struct job_ad *job, double time);
void lowering_print_removal(FILE *out, const struct job_table *table, const struct queued *job);
