/* Reads what the startd's ads are made from: collectd's snapshot, the gate, the pause and loans. */
#pragma once

#include "startd/admission.h"
#include "store/tags.h"

/* The caller sets input.on_stall, zeroes the rest, and releases the snapshot in the end. */
struct facts {
    struct admission_input input;
    struct admission admission;
    struct room room;
    double withheld_mib; /* What loans take off the node's offer. */

    json_t *snapshot;      /* The latest snapshot, however old it is, or NULL. */
    const json_t *current; /* The same while collectd is measuring, and NULL otherwise. */
    struct stat snapshot_file;
    double borrowed_bytes;
};

/* `lent_bytes` is what jobs' raised limits need to stay backed by RAM. Returns whether the slots'
 * ads may have changed. */
bool facts_update(struct facts *facts, bool tags_changed, double lent_bytes, double now);

/* For commands. They do not read HTCondor's config, so SLOTMEM_CLOSE_ON_STALL is taken as auto. */
struct admission facts_admission_now(void);

/* What `grow` or `requeue` has stored for that run. It is NULL with no snapshot. */
json_t *facts_load_tag(const json_t *snapshot, const char *kind, const struct identity *who);
