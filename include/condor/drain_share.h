/* The cap on the share of a pool that slotmem drains. No I/O.
 *
 * Counting drains and then draining would race. So a node puts a claim in its own ad, waits until
 * the collector shows it, and drains only if claims and drains together are within the cap. Of any
 * nodes that drain, the last whose claim arrived has seen all the others. A claim is the time in
 * microseconds, but that only settles who gives way, so clocks that differ cannot break the cap. */
#pragma once

#include "base/common.h"

/* What the collector shows of one slot. A node may have several, whose ads differ in age. */
struct pool_slot {
    const char *node;
    bool draining;  /* For slotmem. Other drains do not count. */
    uint64_t claim; /* 0 if there is none, or it has lapsed. */
};

typedef VEC(struct pool_slot) pool_slots;

enum drain_turn {
    TURN_GO,
    TURN_WAIT, /* The collector does not show our claim yet, or later claims have to give way. */
    TURN_FULL, /* Drains and earlier claims have used up the cap. */
};

struct drain_share {
    enum drain_turn turn;
    size_t allowed, nodes;
};

/* `me` has this node's name and its claim, which is 0 before it has made one. Sorts the slots. */
struct drain_share drain_share_decide(pool_slots *pool, struct pool_slot me, double percent);
