/* From what was read to the values of each job, each owner and the node. */
#pragma once

#include "account/ledger.h"

/* totals_gather() sums each job's processes into its `holds`. The other adds its SysV segments. */
void totals_gather(struct ledger *ledger);
void totals_gather_segments(struct ledger *ledger);

/* Needs the node's total, available and swap values. A job that is over gets only `used`, `swap`
 * and its process counts. Returns -ENOMEM if some owner had to be left out. */
int totals_compute(struct ledger *ledger, struct amount reserve);

/* The same after a new reading of one job's cgroup. The other jobs keep their own values. */
void totals_compute_job(struct ledger *ledger, struct job *job, struct amount reserve, double now);

/* A partitionable slot's free memory, if nothing can use it. */
double totals_stranded(double free_bytes, double free_cpus, double smallest_request_bytes);

/* Sets the node's values for the jobs that are marked as opportunistic. */
void totals_sum_opportunistic(struct ledger *ledger, bool known);
