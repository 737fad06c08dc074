/* What the startd says about draining. */
#pragma once

#include "condor/startd.h"

/* The reason of slotmem's own drains starts with this. 50-slotmem.conf looks for it too. */
#define DRAIN_REASON_PREFIX "slotmem: "

enum drainer { DRAINER_NOBODY, DRAINER_SLOTMEM, DRAINER_OTHER };

struct drain {
    enum drainer by;
    char id[32], reason[512];  /* Both are printable. */
    char node[FULL_NAME_SIZE]; /* What follows the @ in its slots' names. */
    /* Each of these is true if it holds for any slot. */
    bool claimed, unfinished;
    bool lacks_drop_in; /* The slot has no SlotmemDraining. */
    bool would_evict;   /* Its retirement time does not depend on SlotmemDraining. */
    bool no_retirement; /* Its retirement time is a plain 0. */
};

/* Says who drains the node and why, in one query. False if the startd does not answer. */
bool drain_read(struct condor *condor, struct drain *out);
