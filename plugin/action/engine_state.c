/* The engine on disk, so that a restart repeats no action, and forgets no undoing and no guard. */
#include "action/decision.h"
#include "action/engine.h"
#include "base/log.h"
#include "base/text.h"

#include <math.h>

#define ACTIONS_FILE "actions.json"

static struct builder begin_entry(const struct policy *policy, int action,
                                  const struct identity *who, bool dry) {
    struct builder out = builder_begin();
    put_text(&out, "action", policy->actions[action].name);
    put_identity(&out, who);
    put_flag(&out, "dry", dry);
    return out;
}

static json_t *incident_entry(const struct incident *incident, const struct policy *policy) {
    struct builder out = begin_entry(policy, incident->action, &incident->who, incident->dry);
    put_flag(&out, "due", incident->phase == PHASE_DUE);
    put_flag(&out, "running", incident->running);
    put_flag(&out, "clearing", incident->clearing);
    put_flag(&out, "needs_undoing", incident->needs_undoing);
    put_flag(&out, "rearmed", incident->rearmed);
    put_number(&out, "failures", incident->failures);
    put_number(&out, "opened_at", incident->opened_at);
    put_number(&out, "not_before", incident->not_before);
    put_number(&out, "decided_at", incident->decided_at);
    put_number(&out, "cued_at", incident->cued_at);
    put_number(&out, "orphan_until", incident->orphan_until);
    put_text(&out, "reason", incident->reason);
    put_text(&out, "told", incident->told);
    put(&out, "evidence", decision_evidence(incident, policy));
    put_number(&out, "least", incident->breach.least);
    put_number(&out, "most", incident->breach.most);
    put_flag(&out, "inverted", incident->breach.inverted);
    put_flag(&out, "released", incident->breach.released);
    return builder_end(&out);
}

void engine_save(struct engine *engine) {
    struct builder out = builder_begin_for_boot(engine->boot_id);
    put_flag(&out, "dry_run", engine->policy->dry_run);
    put_list(&out, "incidents");
    VEC_EACH (incident, &engine->incidents)
        if (incident->phase != PHASE_CLOSED)
            put_item(&out, "incidents", incident_entry(incident, engine->policy));
    put_list(&out, "deeds");
    VEC_EACH (deed, &engine->deeds) {
        struct builder item = begin_entry(engine->policy, deed->action, &deed->who, deed->dry);
        put_number(&item, "at", deed->at);
        put_item(&out, "deeds", builder_end(&item));
    }
    put_list(&out, "cues");
    VEC_EACH (cue, &engine->cues) {
        struct builder item = begin_entry(engine->policy, cue->action, &cue->who, cue->dry);
        put_number(&item, "at", cue->at);
        put_number(&item, "open_until", cue->open_until);
        put_item(&out, "cues", builder_end(&item));
    }
    engine->unsaved = document_save(engine->dirs.run, ACTIONS_FILE, builder_end(&out), 0600,
                                    &engine->save_failing) < 0;
}

static double get_time(const json_t *in, const char *key) {
    return fmax(get_number(in, key), 0);
}

/* -1 if it is not configured any more, or was only rehearsed and is now meant. */
static int get_action(const struct policy *policy, const json_t *in) {
    int action = policy_find(policy, get_text(in, "action"));
    struct identity who = get_identity(in);
    return action < 0 || (get_flag(in, "dry") && !policy->dry_run) ||
                   action_is_for_jobs(policy, &policy->actions[action]) == identity_is_node(&who)
               ? -1
               : action;
}

static void restore_incident(struct engine *engine, const json_t *in, bool was_dry_run) {
    struct incident restored = {
        .action = get_action(engine->policy, in),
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
        .cued_at = was_dry_run ? 0 : get_time(in, "cued_at"),
        .orphan_until = get_time(in, "orphan_until"),
        .breach = {get_number(in, "least"), get_number(in, "most"), get_flag(in, "inverted"),
                   get_flag(in, "released")},
    };
    text_line(restored.reason, sizeof restored.reason, get_text(in, "reason"));
    text_line(restored.told, sizeof restored.told, get_text(in, "told"));
    for (enum value value = 0; value < VALUE_COUNT; value++)
        restored.evidence[value] =
            get_number(json_object_get(in, "evidence"), value_name(value).text);
    struct incident *incident = restored.action < 0 ? NULL : VEC_PUSH(&engine->incidents);
    char name[NAME_SIZE];
    GET_LABEL(name, in, "action");
    if (incident)
        *incident = restored;
    else if ((restored.needs_undoing || restored.running) && !restored.dry &&
             identity_is_node(&restored.who))
        log_line(LOG_WARNING, "action \"%s\" is in force but no longer configured: undo it by hand",
                 name);
}

void engine_restore(struct engine *engine) {
    json_auto_t *in = document_load_for_boot(engine->dirs.run, ACTIONS_FILE, engine->boot_id, true);
    JSON_EACH (item, json_object_get(in, "incidents"))
        restore_incident(engine, item, get_flag(in, "dry_run"));
    JSON_EACH (item, json_object_get(in, "deeds")) {
        int action = get_action(engine->policy, item);
        struct deed *deed = action < 0 ? NULL : VEC_PUSH(&engine->deeds);
        if (deed)
            *deed = (struct deed){action, get_identity(item), .at = get_time(item, "at"),
                                  .dry = get_flag(item, "dry")};
    }
    JSON_EACH (item, json_object_get(in, "cues")) {
        int action = get_action(engine->policy, item);
        struct cue *cue = action < 0 ? NULL : VEC_PUSH(&engine->cues);
        if (cue)
            *cue = (struct cue){action, get_identity(item), get_time(item, "at"),
                                get_time(item, "open_until"), get_flag(item, "dry")};
    }
}
