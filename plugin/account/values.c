#include "account/values.h"

#define INFO(value, ...) {__VA_ARGS__},
const struct value_info VALUES[VALUE_COUNT] = {VALUE_TABLE(INFO)};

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
    {.name = "owner_advised_bytes"},
    {.name = "owner_jobs_stopped", .counter = true},
    {.name = "owner_wasted_byte_seconds", .counter = true},
    {.name = "oom_kills", .counter = true},
    {.name = "jobs_saved", .counter = true},
    {.name = "jobs_lost", .counter = true},
    {.name = "core_seconds", .counter = true},
    {.name = "sample_seconds"},
    {.name = "sampling_slow"},
    {.name = "startd_up"},
    {.name = "actions_done", .counter = true},
    {.name = "actions_failed", .counter = true},
    {.name = "actions_refused", .counter = true},
    {.name = "actions_dry_run", .counter = true},
    {.name = "actions_stalled"},
    {.name = "actions_off"},
    {0},
};

bool value_is_of_slot(enum value value) {
    return value < FIRST_NODE_VALUE;
}

bool value_is_counter(enum value value) {
    const struct type_info *type = TYPES;
    while (type->name && !text_equal(type->name, VALUES[value].type))
        type++;
    return type->counter;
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
