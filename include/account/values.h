/* The one table of slotmem's values. Types, alerts, JSON and the reference follow from it. */
#pragma once

#include "base/common.h"

/* Each row has a value's name in C, and its struct value_info. A slot's values come first. */
#define VALUE_TABLE(ROW)                                                                           \
    ROW(SLOT_USED, "slot_bytes", "used", "used_bytes", UNIT_BYTES)                                 \
    ROW(SLOT_PEAK, "slot_bytes", "peak", "peak_bytes", UNIT_BYTES)                                 \
    ROW(SLOT_REQUESTED, "slot_bytes", "requested", "requested_bytes", UNIT_BYTES)                  \
    ROW(SLOT_ALLOCATED, "slot_bytes", "allocated", "allocated_bytes", UNIT_BYTES)                  \
    ROW(SLOT_LIMIT, "slot_bytes", "limit", "limit_bytes", UNIT_BYTES)                              \
    ROW(SLOT_EXCEEDED, "slot_bytes", "exceeded", "exceeded_bytes", UNIT_BYTES)                     \
    ROW(SLOT_LENT, "slot_bytes", "lent", "lent_bytes", UNIT_BYTES)                                 \
    ROW(SLOT_SHARED, "slot_bytes", "shared", "shared_bytes", UNIT_BYTES)                           \
    ROW(SLOT_KERNEL, "slot_bytes", "kernel", "kernel_bytes", UNIT_BYTES)                           \
    ROW(SLOT_CACHE, "slot_bytes", "cache", "cache_bytes", UNIT_BYTES)                              \
    ROW(SLOT_SWAP, "slot_bytes", "swap", "swap_bytes", UNIT_BYTES)                                 \
    ROW(SLOT_USED_RATIO, "slot_ratio", "used", "used_ratio", UNIT_RATIO)                           \
    ROW(SLOT_STALL, "slot_ratio", "stall", "stall_ratio", UNIT_RATIO)                              \
    ROW(SLOT_RUNNING_SECONDS, "slot_seconds", "running", "running_seconds", UNIT_SECONDS)          \
    ROW(SLOT_EXCEEDED_SECONDS, "slot_seconds", "exceeded", "exceeded_seconds", UNIT_SECONDS)       \
    ROW(SLOT_TO_LIMIT, "slot_seconds", "to_limit", "to_limit_seconds", UNIT_SECONDS)               \
    ROW(SLOT_LIVE, "slot_processes", "live", "live_processes", UNIT_NUMBER)                        \
    ROW(SLOT_DEFUNCT, "slot_processes", "defunct", "defunct_processes", UNIT_NUMBER)               \
    ROW(SLOT_CLUSTER, "slot_job", "cluster", "cluster", UNIT_NUMBER)                               \
    ROW(SLOT_PROC, "slot_job", "proc", "proc", UNIT_NUMBER)                                        \
    ROW(NODE_TOTAL, "node_bytes", "total", "total_bytes", UNIT_BYTES)                              \
    ROW(NODE_LIMIT, "node_bytes", "limit", "limit_bytes", UNIT_BYTES)                              \
    ROW(NODE_AVAILABLE, "node_bytes", "available", "available_bytes", UNIT_BYTES)                  \
    ROW(NODE_HEADROOM, "node_bytes", "headroom", "headroom_bytes", UNIT_BYTES)                     \
    ROW(NODE_ALLOCATED, "node_bytes", "allocated", "allocated_bytes", UNIT_BYTES)                  \
    ROW(NODE_UNALLOCATED, "node_bytes", "unallocated", "unallocated_bytes", UNIT_BYTES)            \
    ROW(NODE_JOBS_USED, "node_bytes", "jobs_used", "jobs_used_bytes", UNIT_BYTES)                  \
    ROW(NODE_IDLE, "node_bytes", "idle", "idle_bytes", UNIT_BYTES)                                 \
    ROW(NODE_EXCEEDED, "node_bytes", "exceeded", "exceeded_bytes", UNIT_BYTES)                     \
    ROW(NODE_LENT, "node_bytes", "lent", "lent_bytes", UNIT_BYTES)                                 \
    ROW(NODE_OPPORTUNISTIC, "node_bytes", "opportunistic", "opportunistic_bytes", UNIT_BYTES)      \
    ROW(NODE_STRANDED, "node_bytes", "stranded", "stranded_bytes", UNIT_BYTES)                     \
    ROW(NODE_LEFTOVER, "node_bytes", "leftover", "leftover_bytes", UNIT_BYTES)                     \
    ROW(NODE_SUSPECT, "node_bytes", "suspect", "suspect_bytes", UNIT_BYTES)                        \
    ROW(NODE_OTHER, "node_bytes", "other", "other_bytes", UNIT_BYTES)                              \
    ROW(NODE_SWAP_TOTAL, "node_bytes", "swap_total", "swap_total_bytes", UNIT_BYTES)               \
    ROW(NODE_SWAP_FREE, "node_bytes", "swap_free", "swap_free_bytes", UNIT_BYTES)                  \
    ROW(NODE_ZOMBIE_PRESSURE, "node_ratio", "zombie_pressure", "zombie_pressure", UNIT_RATIO)      \
    ROW(NODE_STALL, "node_ratio", "stall", "stall_ratio", UNIT_RATIO)                              \
    ROW(NODE_RUNNING_SLOTS, "node_slots", "running", "running_slots", UNIT_NUMBER)                 \
    ROW(NODE_EXCEEDED_SLOTS, "node_slots", "exceeded", "exceeded_slots", UNIT_NUMBER)              \
    ROW(NODE_OPPORTUNISTIC_SLOTS, "node_slots", "opportunistic", "opportunistic_slots",            \
        UNIT_NUMBER)                                                                               \
    ROW(NODE_LEFTOVER_PROCESSES, "node_processes", "leftover", "leftover_processes", UNIT_NUMBER)  \
    ROW(NODE_DEFUNCT, "node_processes", "defunct", "defunct_processes", UNIT_NUMBER)               \
    ROW(NODE_UNREADABLE, "node_processes", "unreadable", "unreadable_processes", UNIT_NUMBER)      \
    ROW(NODE_OOM_KILLS, "oom_kills", "", "oom_kills", UNIT_NUMBER)                                 \
    ROW(NODE_JOBS_SAVED, "jobs_saved", "", "jobs_saved", UNIT_NUMBER)                              \
    ROW(NODE_JOBS_LOST, "jobs_lost", "", "jobs_lost", UNIT_NUMBER)                                 \
    ROW(NODE_CORE_SECONDS_GAINED, "core_seconds", "gained", "core_seconds_gained", UNIT_NUMBER)    \
    ROW(NODE_CORE_SECONDS_LOST, "core_seconds", "lost", "core_seconds_lost", UNIT_NUMBER)          \
    ROW(NODE_SAMPLE_SECONDS, "sample_seconds", "", "sample_seconds", UNIT_SECONDS)                 \
    ROW(NODE_SAMPLING_SLOW, "sampling_slow", "", "sampling_slow", UNIT_NUMBER)                     \
    ROW(NODE_STARTD_UP, "startd_up", "", "startd_up", UNIT_NUMBER)

#define VALUE_CONSTANT(value, ...) value,
enum value { VALUE_TABLE(VALUE_CONSTANT) VALUE_COUNT, FIRST_NODE_VALUE = NODE_TOTAL };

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
bool value_is_counter(enum value value);

/* Returns a name such as "slot_bytes-used". */
struct shown value_name(enum value value);

/* Letter case does not matter. Returns VALUE_COUNT if there is no such value. */
enum value value_find(const char *name);

void values_forget(double values[VALUE_COUNT]);
