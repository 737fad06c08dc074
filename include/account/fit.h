/* Counts how many jobs of one shape a slot takes, by the startd's rules for memory and cores. */
#pragma once

#include "base/common.h"

struct fit_job {
    double request_bytes, cpus;
    double required_bytes; /* N in `Requirements = Memory >= N`, or 0. */
    bool only_guaranteed;  /* It cannot be opportunistic. */
};

struct fit_room {
    double bytes, cpus;
};

struct fit_slot {
    bool partitionable;
    bool must_round; /* If false, a request that fits only unrounded gets the plain size. */
    /* What a partitionable slot cuts off for the job, with and without rounding its request. */
    struct fit_room rounded, plain;
};

/* This says why no further job fits. */
enum fit_stop { FIT_UNKNOWN, FIT_MEMORY, FIT_CPUS, FIT_REQUIREMENT, FIT_TAKEN, FIT_MATCH };

struct fit {
    double jobs;          /* NaN for FIT_UNKNOWN. */
    struct fit_room slot; /* What the first job gets; NaN if none fits. */
    struct fit_room left;
    enum fit_stop stop;
};

/* Fills the room with such jobs. Their request and their cores must be above 0. */
struct fit fit_fill(const struct fit_job *job, const struct fit_slot *slot, struct fit_room room);
