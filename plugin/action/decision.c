#include "action/decision.h"

#include "base/log.h"

#include <math.h>

static const char *const WORDS[] = {"done", "failed", "refused", "dry run", "put off"};

static bool needs_a_why(enum outcome outcome) {
    return outcome != OUTCOME_DONE && outcome != OUTCOME_DRY_RUN;
}

static bool is_evidence(enum value value, const struct incident *incident,
                        const struct policy *policy) {
    static const enum value ALWAYS[] = {SLOT_USED,     SLOT_PEAK,      SLOT_ALLOCATED,
                                        SLOT_EXCEEDED, NODE_AVAILABLE, NODE_HEADROOM,
                                        NODE_LEFTOVER};
    const struct action *action = &policy->actions[incident->action];
    for (size_t i = 0; i < COUNT_OF(ALWAYS); i++)
        if (ALWAYS[i] == value)
            return !value_is_of_slot(value) || !identity_is_node(&incident->who);
    return action_follows_threshold(action) ? action->threshold == value
                                            : alert_uses(&policy->rules->at[action->rule], value);
}

json_t *decision_evidence(const struct incident *incident, const struct policy *policy) {
    struct builder out = builder_begin();
    for (enum value value = 0; value < VALUE_COUNT; value++)
        if (is_evidence(value, incident, policy))
            put_number(&out, value_name(value).text, incident->evidence[value]);
    return builder_end(&out);
}

json_t *decision_entry(const struct incident *incident, const struct policy *policy,
                       const struct script_verdict *verdict, double wall_time) {
    const struct action *action = &policy->actions[incident->action];
    struct builder out = builder_begin_document();
    put_number(&out, "time", floor(wall_time));
    put_text(&out, "action", action->name);
    put_flag(&out, "on_clear", incident->clearing);
    put_text(&out, "alert",
             action_follows_threshold(action) ? value_name(action->threshold).text : action->alert);
    put_identity(&out, &incident->who);
    put_text(&out, "reason", incident->reason);
    put(&out, "evidence", decision_evidence(incident, policy));
    put_text(&out, "outcome", WORDS[verdict->outcome]);
    put_text(&out, "why", needs_a_why(verdict->outcome) ? verdict->detail : "");
    put_text(&out, "output", verdict->last_line);
    return builder_end(&out);
}

void decision_log(const struct incident *incident, const struct policy *policy,
                  const struct script_verdict *verdict) {
    bool why = needs_a_why(verdict->outcome);
    log_line(verdict->outcome == OUTCOME_FAILED ? LOG_ERR : LOG_NOTICE,
             "action \"%s\"%s for %s: %s: %s%s%s%s", policy->actions[incident->action].name,
             incident->clearing ? " (on clear)" : "", identity_describe(&incident->who).text,
             incident->reason, WORDS[verdict->outcome], why ? " (" : "", why ? verdict->detail : "",
             why ? ")" : "");
}
