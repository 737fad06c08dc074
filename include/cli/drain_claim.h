/* Taking a turn to drain, by the protocol in condor/drain_share.h. */
#pragma once

#include "cli/act.h"

struct drain_claim {
    double percent;
    char collector[1024]; /* Empty for the first in COLLECTOR_HOST. */
    const char *node;
    /* What the startd has to check as it starts the drain. By then this process may have stalled
     * until its claim has lapsed, or the startd may have restarted without it. */
    char still_valid[128];
};

/* Returns once it is this node's turn, and `check_again` has passed after the wait. The claim is
 * withdrawn when the command ends, and also when a signal ends the wait. */
void drain_claim_turn(struct drain_claim *claim, void (*check_again)(void));
