/* The node as a command sees it: from collectd's snapshot, or measured anew on collectd's state. */
#pragma once

#include "condor/startd.h"
#include "sample/sampler.h"

#include <jansson.h>

/* Opens the command's one sampler afresh, with the state that collectd has saved. Without /proc
 * there is nothing that a command could do, so this then logs why, and exits. */
struct sampler *this_node_sampler(void);

/* Finds the startd with its own tools and config, as far as the sampler knows them. */
bool this_node_startd(struct condor *condor, const struct sampler *sampler);

/* Returns collectd's latest snapshot, or NULL if collectd has stopped updating it. */
json_t *this_node_collectd_snapshot(const struct sampler *sampler);

/* Measures the node for root. Other users get collectd's snapshot. NULL means out of memory. */
json_t *this_node_snapshot(struct sampler *sampler);
