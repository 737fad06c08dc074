/* The engine on disk, so that a restart repeats no action, and forgets no undoing and no guard. */
#include "action/engine.h"
#include "action/mode.h"
#include "base/system.h"
#include "base/trust.h"

static struct builder begin_entry(const struct action *action, const struct identity *who,
                                  bool dry) {
    struct builder out = builder_begin();
    put_text(&out, "action", action->name);
    put_identity(&out, who);
    put_flag(&out, "dry", dry);
    return out;
}

static json_t *incident_entry(const struct incident *incident) {
    struct builder out = begin_entry(incident->action, &incident->who, incident->dry);
    put_flag(&out, "due", incident->phase == PHASE_DUE);
    put_flag(&out, "running", incident->running);
    put_flag(&out, "clearing", incident->clearing);
    put_flag(&out, "needs_undoing", incident->needs_undoing);
    put_flag(&out, "rearmed", incident->rearmed);
    put_number(&out, "failures", incident->failures);
    put_number(&out, "opened_at", incident->opened_at);
    put_number(&out, "not_before", incident->not_before);
    put_number(&out, "decided_at", incident->decided_at);
    put_number(&out, "cued_at", incident->leader_decided_at);
    put_number(&out, "orphan_until", incident->orphan_until);
    put_text(&out, "reason", incident->reason);
    put_text(&out, "told", incident->logged);
    put(&out, "evidence", decision_evidence(incident));
    put_number(&out, "least", incident->breach.min);
    put_number(&out, "most", incident->breach.max);
    put_flag(&out, "inverted", incident->breach.inverted);
    put_flag(&out, "released", incident->breach.released);
    return builder_end(&out);
}

static void put_past(struct builder *out, const char *key, const past_decisions *all) {
    put_list(out, key);
    VEC_EACH (past, all) {
        struct builder item = begin_entry(past->action, &past->who, past->dry);
        put_number(&item, "at", past->at);
        put_number(&item, "open_until", past->open_until);
        put_item(out, key, builder_end(&item));
    }
}

static void put_scripts(struct builder *out, char *const *words) {
    json_t *scripts = json_object_get(out->object, "scripts");
    json_array_append_new(scripts, json_string(words[0]));
    json_array_append_new(scripts, json_string(trust_script_argument(words)));
}

/* The commands cannot read collectd's config, so `reap` and `doctor` find these parts here. */
static void put_policy(struct builder *out, const struct policy *policy) {
    put_flag(out, "dry_run", policy->dry_run);
    put_text(out, "exempt_owners", policy->exempt.owners);
    put_text(out, "exempt_slots", policy->exempt.slots);
    put_list(out, "scripts");
    VEC_EACH (action, policy) {
        put_scripts(out, action->exec.words);
        put_scripts(out, action->exec_on_clear.words);
    }
}

void engine_save(struct engine *engine) {
    struct builder out = builder_begin_for_boot(engine->boot_id);
    put_policy(&out, engine->situation.policy);
    put_list(&out, "incidents");
    VEC_EACH (incident, &engine->situation.incidents)
        if (incident->phase != PHASE_CLOSED)
            put_item(&out, "incidents", incident_entry(incident));
    put_past(&out, "deeds", &engine->situation.counted);
    put_past(&out, "cues", &engine->situation.leading);
    engine->unsaved = document_save(engine->journal.run_dir, ACTIONS_FILE, builder_end(&out), 0600,
                                    &engine->save_failing) < 0;
}

static double get_time(const json_t *in, const char *key) {
    return fmax(get_number(in, key), 0);
}

/* Returns NULL if the action is not configured any more, or was a dry run and is now live. */
static const struct action *get_action(const struct policy *policy, const json_t *in) {
    const struct action *action = policy_find(policy, get_text(in, "action"));
    struct identity who = get_identity(in);
    bool same = action && action_is_for_jobs(action) != identity_is_node(&who);
    return same && (policy->dry_run || !get_flag(in, "dry")) ? action : NULL;
}

static void restore_incident(struct situation *situation, const json_t *in, bool was_dry_run) {
    struct incident restored = {
        .action = get_action(situation->policy, in),
        .who = get_identity(in),
        .phase = get_flag(in, "due") ? PHASE_DUE : PHASE_SPENT,
        .running = get_flag(in, "running"),
        .clearing = get_flag(in, "clearing"),
        .needs_undoing = get_flag(in, "needs_undoing"),
        .dry = get_flag(in, "dry"),
        .rearmed = get_flag(in, "rearmed"),
        .failures = (unsigned)get_count(in, "failures"),
        .opened_at = get_time(in, "opened_at"),
        .not_before = get_time(in, "not_before"),
        .decided_at = get_time(in, "decided_at"),
        .leader_decided_at = was_dry_run ? 0 : get_time(in, "cued_at"),
        .orphan_until = get_time(in, "orphan_until"),
        .breach = {get_number(in, "least"), get_number(in, "most"), get_flag(in, "inverted"),
                   get_flag(in, "released")},
    };
    text_line(restored.reason, sizeof restored.reason, get_text(in, "reason"));
    text_line(restored.logged, sizeof restored.logged, get_text(in, "told"));
    for (enum value value = 0; value < VALUE_COUNT; value++)
        restored.evidence[value] =
            get_number(json_object_get(in, "evidence"), value_name(value).text);
    struct incident *incident = restored.action ? VEC_PUSH(&situation->incidents) : NULL;
    char name[NAME_SIZE];
    GET_LABEL(name, in, "action");
    if (incident)
        *incident = restored;
    else if ((restored.needs_undoing || restored.running) && !restored.dry &&
             identity_is_node(&restored.who))
        log_line(LOG_WARNING, "action \"%s\" is in force but no longer configured: undo it by hand",
                 name);
}

static void restore_past(past_decisions *all, const struct policy *policy, json_t *list) {
    JSON_EACH (item, list) {
        const struct action *action = get_action(policy, item);
        struct past_decision *past = action ? VEC_PUSH(all) : NULL;
        if (past)
            *past = (struct past_decision){action, get_identity(item), get_flag(item, "dry"),
                                           get_time(item, "at"),
                                           .open_until = get_time(item, "open_until")};
    }
}

void engine_restore(struct engine *engine) {
    struct situation *situation = &engine->situation;
    json_auto_t *in =
        document_load_for_boot(engine->journal.run_dir, ACTIONS_FILE, engine->boot_id, true);
    JSON_EACH (item, json_object_get(in, "incidents"))
        restore_incident(situation, item, get_flag(in, "dry_run"));
    restore_past(&situation->counted, situation->policy, json_object_get(in, "deeds"));
    restore_past(&situation->leading, situation->policy, json_object_get(in, "cues"));
    engine->unsaved = true; /* The policy may be a new one. */
}
