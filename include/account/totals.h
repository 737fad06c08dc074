/* From what was read to the values of each job, each owner and the node. */
#pragma once

#include "account/ledger.h"

/* Fills in each job's `holds`. */
void totals_gather(struct ledger *ledger);

/* Needs the node's total, available and swap values, and each job's requested and allocated.
 * A job that is over gets only `used`, `swap` and its process counts. Returns -ENOMEM if some
 * owner had to be left out. */
int totals_compute(struct ledger *ledger, struct amount reserve);

/* The job that its cgroup's figures belong to: the latest to have run in it. */
bool totals_is_tenant(const struct ledger *ledger, const struct job *job);

/* A partitionable slot's free memory, if nothing can use it. */
double totals_stranded(double free_bytes, double free_cpus, double smallest_request_bytes);
