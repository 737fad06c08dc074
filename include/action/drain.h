/* Drains the node through its startd, and cancels slotmem's own drain. */
#pragma once

#include "action/drain_claim.h"

struct drain_request {
    bool evict;
    const char *cause; /* It goes into the drain's reason. */
    struct drain_cap cap;
};

/* Unless asked to evict, this starts no drain that would cost a running job. */
struct result drain_start(struct condor *startd, const struct drain_request *request);

struct result drain_undo(struct condor *startd);
