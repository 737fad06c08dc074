/* Taking a turn to drain, by the protocol in condor/drain_share.h. A process can do so only once,
 * since SIGTERM, SIGINT and SIGHUP from then on withdraw the claim and end the process. */
#pragma once

#include "action/result.h"
#include "condor/startd.h"

struct drain_cap {
    double percent;        /* NaN for no cap. */
    const char *collector; /* NULL for the first in COLLECTOR_HOST. */
    const char *run_dir;
};

/* A zeroed one has claimed nothing. */
struct drain_claim {
    bool made;
    /* What the startd has to check as it starts the drain. By then this process may have stalled
     * until its claim has lapsed, or the startd may have restarted without it. */
    char still_valid[128];
};

/* Goes on once it is this node's turn. Whatever the result, drain_claim_withdraw() must follow. */
struct result drain_claim_turn(struct condor *startd, const char *node, const struct drain_cap *cap,
                               struct drain_claim *claim);

/* From here on, no signal withdraws the claim from under the drain that is starting. */
void drain_claim_keep(void);

void drain_claim_withdraw(const struct drain_claim *claim);
