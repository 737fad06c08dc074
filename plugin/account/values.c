#include "account/values.h"

const struct value_info VALUES[VALUE_COUNT] = {
    [SLOT_USED] = {"slot_bytes", "used", "used_bytes", UNIT_BYTES},
    [SLOT_PEAK] = {"slot_bytes", "peak", "peak_bytes", UNIT_BYTES},
    [SLOT_REQUESTED] = {"slot_bytes", "requested", "requested_bytes", UNIT_BYTES},
    [SLOT_ALLOCATED] = {"slot_bytes", "allocated", "allocated_bytes", UNIT_BYTES},
    [SLOT_LIMIT] = {"slot_bytes", "limit", "limit_bytes", UNIT_BYTES},
    [SLOT_EXCEEDED] = {"slot_bytes", "exceeded", "exceeded_bytes", UNIT_BYTES},
    [SLOT_SHARED] = {"slot_bytes", "shared", "shared_bytes", UNIT_BYTES},
    [SLOT_CACHE] = {"slot_bytes", "cache", "cache_bytes", UNIT_BYTES},
    [SLOT_SWAP] = {"slot_bytes", "swap", "swap_bytes", UNIT_BYTES},
    [SLOT_USED_RATIO] = {"slot_ratio", "used", "used_ratio", UNIT_RATIO},
    [SLOT_STALL] = {"slot_ratio", "stall", "stall_ratio", UNIT_RATIO},
    [SLOT_RUNNING_SECONDS] = {"slot_seconds", "running", "running_seconds", UNIT_SECONDS},
    [SLOT_EXCEEDED_SECONDS] = {"slot_seconds", "exceeded", "exceeded_seconds", UNIT_SECONDS},
    [SLOT_TO_LIMIT] = {"slot_seconds", "to_limit", "to_limit_seconds", UNIT_SECONDS},
    [SLOT_LIVE] = {"slot_processes", "live", "live_processes", UNIT_NUMBER},
    [SLOT_DEFUNCT] = {"slot_processes", "defunct", "defunct_processes", UNIT_NUMBER},
    [SLOT_CLUSTER] = {"slot_job", "cluster", "cluster", UNIT_NUMBER},
    [SLOT_PROC] = {"slot_job", "proc", "proc", UNIT_NUMBER},

    [NODE_TOTAL] = {"node_bytes", "total", "total_bytes", UNIT_BYTES},
    [NODE_AVAILABLE] = {"node_bytes", "available", "available_bytes", UNIT_BYTES},
    [NODE_HEADROOM] = {"node_bytes", "headroom", "headroom_bytes", UNIT_BYTES},
    [NODE_ALLOCATED] = {"node_bytes", "allocated", "allocated_bytes", UNIT_BYTES},
    [NODE_UNALLOCATED] = {"node_bytes", "unallocated", "unallocated_bytes", UNIT_BYTES},
    [NODE_JOBS_USED] = {"node_bytes", "jobs_used", "jobs_used_bytes", UNIT_BYTES},
    [NODE_EXCEEDED] = {"node_bytes", "exceeded", "exceeded_bytes", UNIT_BYTES},
    [NODE_STRANDED] = {"node_bytes", "stranded", "stranded_bytes", UNIT_BYTES},
    [NODE_LEFTOVER] = {"node_bytes", "leftover", "leftover_bytes", UNIT_BYTES},
    [NODE_SUSPECT] = {"node_bytes", "suspect", "suspect_bytes", UNIT_BYTES},
    [NODE_OTHER] = {"node_bytes", "other", "other_bytes", UNIT_BYTES},
    [NODE_SWAP_TOTAL] = {"node_bytes", "swap_total", "swap_total_bytes", UNIT_BYTES},
    [NODE_SWAP_FREE] = {"node_bytes", "swap_free", "swap_free_bytes", UNIT_BYTES},
    [NODE_ZOMBIE_PRESSURE] = {"node_ratio", "zombie_pressure", "zombie_pressure", UNIT_RATIO},
    [NODE_STALL] = {"node_ratio", "stall", "stall_ratio", UNIT_RATIO},
    [NODE_RUNNING_SLOTS] = {"node_slots", "running", "running_slots", UNIT_NUMBER},
    [NODE_EXCEEDED_SLOTS] = {"node_slots", "exceeded", "exceeded_slots", UNIT_NUMBER},
    [NODE_LEFTOVER_PROCESSES] = {"node_processes", "leftover", "leftover_processes", UNIT_NUMBER},
    [NODE_DEFUNCT] = {"node_processes", "defunct", "defunct_processes", UNIT_NUMBER},
    [NODE_UNREADABLE] = {"node_processes", "unreadable", "unreadable_processes", UNIT_NUMBER},
    [NODE_OOM_KILLS] = {"oom_kills", "", "oom_kills", UNIT_NUMBER},
    [NODE_SAMPLE_SECONDS] = {"sample_seconds", "", "sample_seconds", UNIT_SECONDS},
    [NODE_SAMPLING_SLOW] = {"sampling_slow", "", "sampling_slow", UNIT_NUMBER},
    [NODE_STARTD_UP] = {"startd_up", "", "startd_up", UNIT_NUMBER},
};

const struct type_info TYPES[] = {
    {.name = "slot_bytes"},
    {.name = "slot_ratio"},
    {.name = "slot_seconds"},
    {.name = "slot_processes"},
    {.name = "slot_job"},
    {.name = "slot_owner"},
    {.name = "process_bytes"},
    {.name = "node_bytes", .may_be_negative = true},
    {.name = "node_ratio"},
    {.name = "node_slots"},
    {.name = "node_processes"},
    {.name = "owner_requested_bytes"},
    {.name = "owner_allocated_bytes"},
    {.name = "owner_used_bytes"},
    {.name = "owner_leftover_bytes"},
    {.name = "oom_kills", .counter = true},
    {.name = "sample_seconds"},
    {.name = "sampling_slow"},
    {.name = "startd_up"},
    {.name = "actions_done", .counter = true},
    {.name = "actions_failed", .counter = true},
    {.name = "actions_refused", .counter = true},
    {.name = "actions_dry_run", .counter = true},
    {.name = "actions_stalled"},
    {0},
};

bool value_is_of_slot(enum value value) {
    return value < FIRST_NODE_VALUE;
}

struct shown value_name(enum value value) {
    struct shown name;
    const struct value_info *info = &VALUES[value];
    TEXT_FORMAT(name.text, "%s%s%s", info->type, info->name[0] ? "-" : "", info->name);
    return name;
}

enum value value_find(const char *name) {
    enum value value = 0;
    while (value < VALUE_COUNT && strcasecmp(value_name(value).text, name) != 0)
        value++;
    return value;
}

void values_forget(double values[VALUE_COUNT]) {
    for (enum value value = 0; value < VALUE_COUNT; value++)
        values[value] = NAN;
}
