/* The one table of slotmem's values. Types, alerts, JSON and the reference follow from it. */
#pragma once

#include "base/common.h"

enum value {
    SLOT_USED,
    SLOT_PEAK,
    SLOT_REQUESTED,
    SLOT_ALLOCATED,
    SLOT_LIMIT,
    SLOT_EXCEEDED,
    SLOT_SHARED,
    SLOT_CACHE,
    SLOT_SWAP,
    SLOT_USED_RATIO,
    SLOT_STALL,
    SLOT_RUNNING_SECONDS,
    SLOT_EXCEEDED_SECONDS,
    SLOT_TO_LIMIT,
    SLOT_LIVE,
    SLOT_DEFUNCT,
    SLOT_CLUSTER,
    SLOT_PROC,

    NODE_TOTAL,
    NODE_AVAILABLE,
    NODE_HEADROOM,
    NODE_ALLOCATED,
    NODE_UNALLOCATED,
    NODE_JOBS_USED,
    NODE_EXCEEDED,
    NODE_STRANDED,
    NODE_LEFTOVER,
    NODE_SUSPECT,
    NODE_OTHER,
    NODE_SWAP_TOTAL,
    NODE_SWAP_FREE,
    NODE_ZOMBIE_PRESSURE,
    NODE_STALL,
    NODE_RUNNING_SLOTS,
    NODE_EXCEEDED_SLOTS,
    NODE_LEFTOVER_PROCESSES,
    NODE_DEFUNCT,
    NODE_UNREADABLE,
    NODE_OOM_KILLS,
    NODE_SAMPLE_SECONDS,
    NODE_SAMPLING_SLOW,
    NODE_STARTD_UP,

    VALUE_COUNT,
    FIRST_NODE_VALUE = NODE_TOTAL,
};

struct value_info {
    const char *type, *name; /* The name is "" where the type says it all. */
    const char *json_key;
    enum unit unit;
};

struct type_info {
    const char *name;
    bool counter, may_be_negative;
};

extern const struct value_info VALUES[VALUE_COUNT];

/* Every collectd type that the plugins send. A NULL name ends them. */
extern const struct type_info TYPES[];

bool value_is_of_slot(enum value value);

/* Returns a name such as "slot_bytes-used". */
struct shown value_name(enum value value);

/* Letter case does not matter. Returns VALUE_COUNT if there is no such value. */
enum value value_find(const char *name);

void values_forget(double values[VALUE_COUNT]);
