#include "action/target.h"

static bool is_called(const char *actual, const char *name) {
    return actual[0] && strcasecmp(actual, name) == 0;
}

static bool is_in_slot(const struct identity *who, const char *name) {
    return is_called(who->slot, name) || is_called(who->name, name);
}

struct matches target_match(const json_t *snapshot, struct job_name name) {
    struct matches out = {0};
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct identity who = get_identity(slot);
        bool fits = is_called(who.global_job_id, name.name);
        const char *proc = name.slot ? NULL : text_after(who.job_id, name.name);
        bool by_cluster = proc && proc[0] == '.';
        if (name.slot)
            fits &= is_in_slot(&who, name.slot);
        else
            fits |= by_cluster || is_called(who.job_id, name.name) || is_in_slot(&who, name.name);
        if (!fits || (name.starter && name.starter != who.starter))
            continue;
        out.slot = slot;
        out.count++;
        out.by_cluster |= by_cluster;
        TEXT_APPEND(out.choices, " %s (%s)", who.slot, who.global_job_id);
    }
    return out;
}

bool target_list_is_complete(const json_t *snapshot) {
    return json_is_false(json_object_get(snapshot, "htcondor")) ||
           get_number(json_object_get(snapshot, "node"), "startd_up") == 1;
}

struct target target_from(const json_t *snapshot, const json_t *slot) {
    struct target out = {.who = get_identity(slot)};
    TEXT_COPY(out.cgroup, get_text(slot, "cgroup"));
    const json_t *node = json_object_get(snapshot, "node");
    for (enum value value = 0; value < VALUE_COUNT; value++)
        out.value[value] =
            get_number(value_is_of_slot(value) ? slot : node, VALUES[value].json_key);
    return out;
}
