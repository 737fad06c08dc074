/* What each slot that is not dynamic has for a new job, by the startd or by the collector. */
#pragma once

#include "condor/slot_cut.h"
#include "condor/whole_ad.h"

/* Unknown numbers are NaN. */
struct slot_offer {
    char slot[SLOT_SIZE];
    uint64_t node_key; /* A hash of its node's name. */
    bool partitionable;
    bool open, claimed;           /* An open slot would start a job now, if that fits. */
    double free_bytes, free_cpus; /* What jobs have borrowed is not free. */
    double total_bytes, total_cpus;
    double admits_bytes; /* While the node refuses jobs by size, the largest request it takes. */
    /* On a node that overcommits, the largest request that it takes now as either. The second is 0
     * for a job that cannot be opportunistic. `total_bytes` is what it guarantees. */
    double guaranteed_bytes, opportunistic_bytes;

    struct slot_cut cut; /* Only for a partitionable slot. */
    /* The query's job and this slot do not match, as it is now and with no job in it. */
    bool refuses_now, refuses_empty;
};

struct offer_query {
    double request_bytes, cpus;
    /* Returns false if memory has run out. */
    bool (*visit)(const struct slot_offer *offer, void *context);
    void *context;
    const struct whole_ad *job; /* If it is not NULL, the pool's slots are matched with it. */
    bool only_guaranteed;       /* The job cannot be opportunistic. */
};

/* Both fail, with the cause in the client's `problem`, unless there is a slot. */
bool slot_offers_of_node(struct condor *startd, const struct offer_query *query);
bool slot_offers_of_pool(struct condor *collector, const struct offer_query *query);
