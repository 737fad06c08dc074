/* Adds up how many jobs of one shape the slots of a node or of a pool take. */
#pragma once

#include "account/fit.h"
#include "condor/slot_offer.h"

/* What one slot takes as it is, and with nothing else in it. */
struct slot_fit {
    struct fit now, empty;
    double stranded_now_bytes, stranded_empty_bytes;
};

/* The sums leave out unknown slots. */
struct fit_sums {
    double jobs_now, jobs_empty, stranded_bytes;
    bool unknown;
};

/* Slots that treat the job alike, since a pool has too many to list. */
struct slot_kind {
    bool partitionable;
    struct slot_cut cut;
    double allocated_bytes, allocated_cpus, largest_bytes, slots;
    struct fit_sums sums;
};

struct node_fit {
    uint64_t key;
    bool now, empty;
};

/* Set the first two members, and leave the rest zero. */
struct fit_survey {
    struct fit_job job;
    double smallest_request_bytes; /* Free memory below this is stranded. */

    struct fit_sums sums;
    VEC(struct slot_kind) kinds;
    VEC(struct node_fit) node_of_each_slot;
    double nodes, nodes_now, nodes_empty;
    double largest_bytes, largest_free_bytes, stranded_now_bytes;
    double cut_too_small; /* Slots that would take the job, and give it less than it requires. */
    double too_small;     /* Slots that could not take it if they were empty. */
    /* These count the slots that could take the job if they were empty, and cannot now. */
    double closed, busy, short_of_cores, short_of_memory, unmatched;
};

struct slot_fit fit_survey_slot(const struct fit_survey *survey, const struct slot_offer *offer);

/* Returns false if memory has run out. */
bool fit_survey_add(const struct slot_offer *offer, void *survey);

/* Counts the nodes, and puts the kinds that take the most jobs first. */
void fit_survey_finish(struct fit_survey *survey);

void fit_survey_free(struct fit_survey *survey);
