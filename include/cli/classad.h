/* `slotmem classad` gathers facts about the node, and prints the machine ad from them. */
#pragma once

#include "account/advert.h"
#include "store/gate.h"
#include "store/json.h"

/* The caller sets the first two fields, and zeroes the rest. */
struct ad_facts {
    double stall_limit; /* Seconds; NaN for the default. */
    bool stall_closes;

    enum monitor monitor;
    json_t *snapshot; /* The latest snapshot, however old it is, or NULL. */
    struct gate gate;
    bool healthy;

    struct stat snapshot_file;
    bool collectd_gone; /* The collectd that wrote the snapshot has ended. */
    double lived_at;    /* The uptime at which collectd was last seen alive. */
};

/* classad_facts.c: brings the facts up to date. */
void classad_learn(struct ad_facts *facts, double now);

/* Returns the snapshot if it is current, and NULL otherwise. */
const json_t *classad_current(const struct ad_facts *facts);

/* classad_attributes.c: the `Name = value` lines. An attribute that is no longer printed lingers
 * in the startd, so both print every one of theirs each time, if only as `undefined`. */
void classad_put_node(FILE *out, const struct ad_facts *facts);

/* `slot` is the snapshot's entry, or NULL once its job has gone. `seen_at` is the time of day at
 * which this run of the job was first seen. */
void classad_put_slot(FILE *out, const json_t *slot, double seen_at);

/* classad_update.c: runs the program in the background after news. Call it in every round. */
void classad_update_collector(const char *program, bool news);

/* classad_signals.c: takes over SIGHUP and SIGTERM, and says whether it is time to exit. */
bool classad_must_end(void);

/* classad_elastic.c: the lines for loans and holds. `snapshot` is from classad_current(). */
void classad_put_loans(FILE *out, const json_t *snapshot);
void classad_put_borrower(FILE *out, const json_t *snapshot, const json_t *slot);

/* What is taken off the node's offer for the jobs that borrow. */
double classad_withheld_mib(const json_t *snapshot);
