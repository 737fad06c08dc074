/* `slotmem classad` gathers facts about the node, and prints the machine ad from them. */
#pragma once

#include "account/advert.h"
#include "store/gate.h"
#include "store/tags.h"

/* The caller sets the first two fields, and zeroes the rest. */
struct ad_facts {
    double stall_limit; /* Seconds; NaN for the default. */
    bool stall_closes;

    enum monitor monitor;
    json_t *snapshot;      /* The latest snapshot, however old it is, or NULL. */
    const json_t *current; /* The same while collectd is measuring, and NULL otherwise. */
    struct gate gate;
    bool healthy;
    double lent_bytes; /* What the loans' guard takes off the offer. */

    struct stat snapshot_file;
    bool collectd_gone; /* The collectd that wrote the snapshot has ended. */
    double lived_at;    /* The uptime at which collectd was last seen alive. */
};

/* The largest request that fits, on a new claim and on one that exists. NaN for any. */
struct room {
    double bytes, on_claim_bytes;
} classad_room(const json_t *snapshot);

/* Brings the facts up to date, and returns whether `current` has changed. */
bool classad_learn(struct ad_facts *facts, double now);

/* Learns the facts, and prints each ad that has changed since the last call. Returns whether the
 * collector must hear of that. */
bool classad_print_changes(struct ad_facts *facts, bool marks_changed);

/* Nothing can refuse a job until the next process runs, so the node takes none until that time of
 * day. If no next process comes, the startd then takes them again by itself. */
void classad_print_last(const struct ad_facts *facts, double until);

/* Prints the ads of the slots that have changed. With no snapshot, no slot has a job. */
void classad_print_slots(const json_t *snapshot);

/* With no snapshot there is no boot id, and so no mark from `grow` or `requeue`. */
json_t *classad_load_mark(const json_t *snapshot, const char *kind, const struct identity *who);
