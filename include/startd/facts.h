/* Reads what the startd's ads are made from: collectd's snapshot, the gate, the pause and loans. */
#pragma once

#include "loan/watchdog.h"
#include "startd/admission.h"
#include "startd/overcommit_ad.h"
#include "store/tags.h"

/* The caller sets input.on_stall, zeroes the rest, and releases the snapshot in the end. */
struct facts {
    struct admission_input input;
    struct admission admission;
    struct room room;
    double withheld_mib; /* What loans take off the node's offer. */
    double lent_mib;
    /* A larger job may start only while the lender can set its score, which it is known to until
     * that time. Both are 0 if any job may start, and the time is 0 once the lender has gone. */
    double largest_mib, lender_until;
    struct overcommit_facts overcommit;

    json_t *snapshot;      /* The latest snapshot, however old it is, or NULL. */
    const json_t *current; /* The same while collectd is measuring, and NULL otherwise. */
    struct stat snapshot_file;
    double borrowed_bytes;
};

/* Returns whether the slots' ads may have changed. */
bool facts_update(struct facts *facts, bool tags_changed, struct loan_offer offer, double now);

/* For commands. They do not read HTCondor's config, so SLOTMEM_CLOSE_ON_STALL is taken as auto. */
struct admission facts_admission_now(void);

/* What the lender or `requeue` has stored for that run. It is NULL with no snapshot. */
json_t *facts_load_tag(const json_t *snapshot, const char *kind, const struct identity *who);
