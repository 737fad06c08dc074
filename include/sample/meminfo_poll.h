/* Looks at the node's free memory between samples, so that an alert on a node that runs short need
 * not wait for the interval. It looks only as often as such an alert could come, so never on a node
 * with much room. The kernel's pressure triggers would not do: they fire only once reclaim has
 * begun, a job at its own limit fires them too, and EL9 has them off. */
#pragma once

#include "account/alert.h"
#include "sample/sampler.h"

struct meminfo_poll {
    double sampled_at, looked_at; /* Uptimes. */
    double fall_bytes;            /* Of what is available, since the latest sample. */
    double leftover_bytes;        /* The most that leftovers can have taken since then. */
    double spent_seconds;         /* On early samples. It is forgiven as time passes. */
};

/* Call it after each sample. `early_seconds` is the CPU time that one before its time has taken. */
void meminfo_poll_reset(struct meminfo_poll *meminfo_poll, double now, double early_seconds);

/* The time until the next look, or INFINITY if none is needed within `interval`. */
double meminfo_poll_wait(const struct meminfo_poll *meminfo_poll, const struct ledger *ledger,
                         const struct alert_rules *rules, double now, double interval);

/* Returns whether a sample would now be likely to raise an alert on the node. */
bool meminfo_poll_read(struct meminfo_poll *meminfo_poll, const struct sampler *sampler,
                       const struct alert_rules *rules);
