/* Open incidents on disk, so that a restart repeats no action and forgets no undoing. */
#include "base/log.h"
#include "base/text.h"
#include "remedy/engine.h"
#include "store/json.h"

#include <math.h>

#define ACTIONS_FILE "actions.json"

static json_t *incident_entry(const struct incident *incident, const struct policy *policy) {
    struct builder out = builder_begin();
    put_text(&out, "action", policy->actions[incident->action].name);
    put_identity(&out, &incident->who);
    put_flag(&out, "due", incident->phase == PHASE_DUE && !incident->script);
    put_flag(&out, "needs_undoing", incident->needs_undoing || incident->script);
    put_flag(&out, "dry", incident->dry);
    put_number(&out, "failures", incident->failures);
    put_number(&out, "opened_at", incident->opened_at);
    put_number(&out, "not_before", incident->not_before);
    put_text(&out, "reason", incident->reason);
    put_number(&out, "least", incident->breach.least);
    put_number(&out, "most", incident->breach.most);
    put_flag(&out, "inverted", incident->breach.inverted);
    put_flag(&out, "released", incident->breach.released);
    return builder_end(&out);
}

void engine_save(struct engine *engine) {
    struct builder out = builder_begin_for_boot(engine->boot_id);
    put_list(&out, "incidents");
    VEC_EACH (incident, &engine->incidents)
        if (incident->phase != PHASE_CLOSED)
            put_item(&out, "incidents", incident_entry(incident, engine->policy));
    engine->unsaved = document_save(engine->folders.run, ACTIONS_FILE, builder_end(&out), 0600,
                                    &engine->save_failing) < 0;
}

static void restore_incident(struct engine *engine, const json_t *in) {
    char name[NAME_SIZE];
    GET_LABEL(name, in, "action");
    struct incident restored = {
        .action = policy_find(engine->policy, name),
        .who = get_identity(in),
        .phase = get_flag(in, "due") ? PHASE_DUE : PHASE_SPENT,
        .needs_undoing = get_flag(in, "needs_undoing"),
        .dry = get_flag(in, "dry"),
        .failures = (unsigned)get_count(in, "failures"),
        .opened_at = fmax(get_number(in, "opened_at"), 0),
        .not_before = fmax(get_number(in, "not_before"), 0),
        .breach = {get_number(in, "least"), get_number(in, "most"), get_flag(in, "inverted"),
                   get_flag(in, "released")},
    };
    text_line(restored.reason, sizeof restored.reason, get_text(in, "reason"));
    bool for_node = identity_is_node(&restored.who);
    if (restored.action < 0 ||
        action_is_for_jobs(engine->policy, &engine->policy->actions[restored.action]) == for_node) {
        if (restored.needs_undoing && !restored.dry && for_node)
            log_line(LOG_WARNING,
                     "action \"%s\" is in force but no longer configured: undo it by "
                     "hand",
                     name);
        return;
    }
    if (restored.dry && !engine->policy->dry_run) /* What was only rehearsed is now due. */
        return;
    struct incident *incident = VEC_PUSH(&engine->incidents);
    if (incident)
        *incident = restored;
}

void engine_restore(struct engine *engine) {
    json_auto_t *in =
        document_load_for_boot(engine->folders.run, ACTIONS_FILE, engine->boot_id, true);
    JSON_EACH (item, json_object_get(in, "incidents"))
        restore_incident(engine, item);
}
