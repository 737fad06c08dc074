/* The engine on disk, so that a restart repeats no action, and forgets no undoing and no guard. */
#include "action/engine.h"
#include "action/mode.h"
#include "base/system.h"
#include "store/fields.h"

static const struct field INCIDENT_FIELDS[] = {
    FIELD(struct incident, dry, "dry"),
    FIELD(struct incident, running, "running"),
    FIELD(struct incident, clearing, "clearing"),
    FIELD(struct incident, needs_undoing, "needs_undoing"),
    FIELD(struct incident, rearmed, "rearmed"),
    FIELD(struct incident, failures, "failures"),
    FIELD(struct incident, opened_at, "opened_at"),
    FIELD(struct incident, not_before, "not_before"),
    FIELD(struct incident, decided_at, "decided_at"),
    FIELD(struct incident, leader_decided_at, "cued_at"),
    FIELD(struct incident, orphan_until, "orphan_until"),
    FIELD(struct incident, logged, "told"),
    FIELD(struct incident, breach.min, "least"),
    FIELD(struct incident, breach.max, "most"),
    FIELD(struct incident, breach.inverted, "inverted"),
    FIELD(struct incident, breach.released, "released"),
    {0},
};

static const struct field PAST_FIELDS[] = {
    FIELD(struct past_decision, dry, "dry"),
    FIELD(struct past_decision, at, "at"),
    FIELD(struct past_decision, open_until, "open_until"),
    {0},
};

static struct builder begin_entry(const struct action *action, int cause,
                                  const struct identity *who) {
    struct builder out = builder_begin();
    put_text(&out, "action", action->name);
    put_text(&out, "alert", action->on.at[cause].name);
    put_identity(&out, who);
    return out;
}

static json_t *incident_entry(const struct incident *incident) {
    struct builder out = begin_entry(incident->action, incident->cause, &incident->who);
    put_fields(&out, INCIDENT_FIELDS, incident);
    put_text(&out, "reason", incident->reason);
    put_flag(&out, "live", incident->action->live);
    put_flag(&out, "due", incident->phase == PHASE_DUE);
    put(&out, "evidence", decision_evidence(incident));
    return builder_end(&out);
}

static void put_past(struct builder *out, const char *key, const past_decisions *all) {
    put_list(out, key);
    VEC_EACH (past, all) {
        struct builder item = begin_entry(past->action, past->cause, &past->who);
        put_fields(&item, PAST_FIELDS, past);
        put_item(out, key, builder_end(&item));
    }
}

static json_t *action_entry(const struct engine *engine, const struct action *action) {
    const struct policy *policy = engine->situation.policy;
    char command[1024] = "";
    for (char *const *word = action->exec; *word; word++)
        TEXT_APPEND(command, "%s%s", command[0] ? " " : "", *word);
    text_line(command, sizeof command, FORMAT("%s", command));
    struct builder out = builder_begin();
    put_text(&out, "name", action->name);
    put_text(&out, "command", command);
    put_flag(&out, "dry_run", action_is_dry(policy, action));
    put_text(&out, "policy", action->policy);
    put_text(&out, "off", script_check_why_off(&engine->scripts, policy, action));
    return builder_end(&out);
}

/* The commands cannot read collectd's config, so `reap` and `doctor` find these parts here. */
static void put_policy(struct builder *out, const struct engine *engine) {
    const struct policy *policy = engine->situation.policy;
    put_flag(out, "dry_run", policy->dry_run);
    put_text(out, "exempt_owners", policy->exempt.owners);
    put_text(out, "exempt_slots", policy->exempt.slots);
    put_list(out, "actions");
    VEC_EACH (action, policy)
        put_item(out, "actions", action_entry(engine, action));
}

void engine_save(struct engine *engine) {
    struct builder out = builder_begin_for_boot(engine->boot_id);
    put_policy(&out, engine);
    put_list(&out, "incidents");
    VEC_EACH (incident, &engine->situation.incidents)
        if (incident->phase != PHASE_CLOSED)
            put_item(&out, "incidents", incident_entry(incident));
    put_past(&out, "deeds", &engine->situation.counted);
    put_past(&out, "cues", &engine->situation.leading);
    engine->unsaved = document_save(engine->journal.run_dir, ACTIONS_FILE, builder_end(&out), 0600,
                                    &engine->save_failing) < 0;
}

/* Returns NULL if the action is not configured any more, or was a dry run and is now live. */
static const struct action *get_action(const struct policy *policy, const json_t *in) {
    const struct action *action = policy_find(policy, get_text(in, "action"));
    struct identity who = get_identity(in);
    bool same =
        action && action_has_cause(action) && action_is_for_jobs(action) != identity_is_node(&who);
    return same && (action_is_dry(policy, action) || !get_flag(in, "dry")) ? action : NULL;
}

/* If the action no longer follows the stored alert, its first one takes over what is owed. */
static int get_cause(const struct action *action, const json_t *in) {
    int cause = action ? action_find_cause(action, get_text(in, "alert")) : 0;
    return cause < 0 ? 0 : cause;
}

static void restore_incident(struct situation *situation, const json_t *in, bool was_dry_run) {
    struct incident restored = {
        .action = get_action(situation->policy, in),
        .who = get_identity(in),
        .phase = get_flag(in, "due") ? PHASE_DUE : PHASE_SPENT,
        .breach = {.min = NAN, .max = NAN},
    };
    restored.cause = get_cause(restored.action, in);
    get_fields(in, INCIDENT_FIELDS, &restored);
    if (was_dry_run && !get_flag(in, "live"))
        restored.leader_decided_at = 0;
    text_line(restored.reason, sizeof restored.reason, get_text(in, "reason"));
    for (enum value value = 0; value < VALUE_COUNT; value++)
        restored.evidence[value] =
            get_number(json_object_get(in, "evidence"), value_name(value).text);
    char name[NAME_SIZE];
    GET_LABEL(name, in, "action");
    bool kept = restored.action && VEC_ADD(&situation->incidents, restored);
    if (!kept && (restored.needs_undoing || restored.running) && !restored.dry &&
        identity_is_node(&restored.who))
        log_line(LOG_WARNING,
                 "action \"%s\" has run and has since been removed or changed: if it had an "
                 "ExecOnClear, run that by hand",
                 name);
}

static void restore_past(past_decisions *all, const struct policy *policy, json_t *list) {
    JSON_EACH (item, list) {
        struct past_decision past = {get_action(policy, item), .who = get_identity(item)};
        past.cause = get_cause(past.action, item);
        get_fields(item, PAST_FIELDS, &past);
        if (past.action)
            VEC_ADD(all, past);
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
