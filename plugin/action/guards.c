/* Whether an action that is due may run now. */
#include "action/incident.h"

enum { MAX_COOLDOWNS = 4096 };

static const double HOUR_SECONDS = 3600, TURN_SECONDS = 60;

static bool object(struct decision *out, enum outcome outcome, const char *why) {
    *out = (struct decision){.outcome = outcome};
    TEXT_COPY(out->why, why);
    return true;
}

/* Counts the runs within those seconds, and those under way. NULL stands for any action or job. */
static size_t count_runs(const struct situation *situation, const struct action *action,
                         const char *job, double seconds) {
    size_t count = 0;
    VEC_EACH (past, &situation->counted)
        count += (!action || past->action == action) && situation->now - past->at < seconds &&
                 (!job || text_equal(past->who.global_job_id, job));
    VEC_EACH (other, &situation->incidents)
        count += (!action || other->action == action) && other->running && !other->clearing &&
                 !incident_is_counted(other) && (!job || text_equal(other->who.global_job_id, job));
    return count;
}

/* These are the guards that look at this job alone. */
static bool job_objects(const struct situation *situation, const struct incident *incident,
                        struct decision *out) {
    const struct action *action = incident->action;
    const struct identity *who = &incident->who;
    enum exemption exempt = identity_is_node(who) ? EXEMPT_NO : exemption_of(&action->exempt, who);
    if (exempt == EXEMPT_MAYBE)
        return object(out, OUTCOME_PUT_OFF, "it is not known whether the job is exempt");
    if (exempt != EXEMPT_NO)
        return object(out, OUTCOME_REFUSED,
                      exempt == EXEMPT_OWNER ? "the owner is exempt" : "the slot is exempt");
    if (incident_is_counted(incident) || !action->cooldown_seconds)
        return false;
    if (!identity_is_node(who) && !who->global_job_id[0])
        return object(out, OUTCOME_PUT_OFF, "a cooldown needs the job's id, which is not known");
    struct shown cooldown = show(action->cooldown_seconds, UNIT_SECONDS);
    return count_runs(situation, action, who->global_job_id, action->cooldown_seconds) &&
           object(out, OUTCOME_PUT_OFF, FORMAT("within the cooldown of %s", cooldown.text));
}

static bool cap_objects(const struct situation *situation, const struct action *action,
                        struct decision *out) {
    unsigned cap = action ? action->max_per_hour : situation->policy->max_per_hour;
    const char *scope = action ? "" : " for all actions";
    return cap && count_runs(situation, action, NULL, HOUR_SECONDS) >= cap &&
           object(out, OUTCOME_PUT_OFF, FORMAT("the cap of %u an hour%s is reached", cap, scope));
}

/* Under a hard limit no job exceeds, so the fuller slot goes first. An unknown size goes last. */
static bool is_worse(const struct subject *a, const struct subject *b) {
    int order = ORDER(fmax(a->value[SLOT_EXCEEDED], -1), fmax(b->value[SLOT_EXCEEDED], -1));
    return order ? order > 0 : a->value[SLOT_USED_RATIO] > fmax(b->value[SLOT_USED_RATIO], -1);
}

double guards_shortfall(const struct action *action, const struct view *view) {
    const double *node = view->node.value;
    double shortfall = 0;
    const struct alert_rule *rule = action->on.at[0].rule;
    for (size_t i = 0; action->one_at_a_time && rule && i < rule->count; i++) {
        const struct condition *condition = &rule->at[i];
        if (!condition->above &&
            (condition->value == NODE_HEADROOM || condition->value == NODE_AVAILABLE))
            shortfall = fmax(shortfall, amount_of(condition->bound, node[NODE_TOTAL]) -
                                            node[condition->value]);
    }
    return shortfall;
}

/* What is not known might make up for any shortfall. */
static double would_free(const struct subject *job) {
    return job && job->value[SLOT_USED] > 0 ? job->value[SLOT_USED] : INFINITY;
}

/* A job waits if those that go before it free all that the node is short of. */
static bool must_give_way(const struct situation *situation, const struct incident *incident) {
    const struct view *view = situation->view;
    double sampled_at = view->timing.began_at;
    double left = fmax(guards_shortfall(incident->action, view), 1);
    VEC_EACH (past, &situation->counted)
        if (past->action == incident->action && sampled_at < past->at + TURN_SECONDS &&
            !(past->gone_at && sampled_at > past->gone_at))
            left -= would_free(view_find(view, &past->who));
    const struct subject *subject = view_find(view, &incident->who);
    VEC_EACH (other, &situation->incidents) {
        if (left <= 0 || other == incident || other->action != incident->action)
            continue;
        const struct subject *rival = view_find(view, &other->who);
        if (other->running || (incident_awaits_turn(other, view) && is_worse(rival, subject) &&
                               !job_objects(situation, other, &(struct decision){0})))
            left -= would_free(rival);
    }
    return left <= 0;
}

bool guards_object(const struct situation *situation, const struct incident *incident,
                   struct decision *out) {
    const struct action *action = incident->action;
    bool objects = !incident->clearing && job_objects(situation, incident, out);
    if (situation->paused && !(objects && out->outcome == OUTCOME_REFUSED))
        return object(out, OUTCOME_PUT_OFF, "slotmem is paused");
    if (objects || incident->clearing || incident_is_counted(incident))
        return objects;
    if (cap_objects(situation, action, out) || cap_objects(situation, NULL, out))
        return true;
    if (action->cooldown_seconds && situation->counted.count >= MAX_COOLDOWNS)
        return object(out, OUTCOME_PUT_OFF, "too many cooldowns are running");
    return action->one_at_a_time && must_give_way(situation, incident) &&
           object(out, OUTCOME_PUT_OFF, "another job goes first");
}

static double seconds_to_keep(const struct policy *policy, const struct action *action) {
    bool capped = action->max_per_hour || policy->max_per_hour;
    return fmax(action->cooldown_seconds,
                capped ? HOUR_SECONDS : action->one_at_a_time * TURN_SECONDS);
}

void guards_update(struct situation *situation) {
    const struct view *view = situation->view;
    VEC_EACH (past, &situation->counted)
        if (!past->gone_at && view->complete && !view_find(view, &past->who))
            past->gone_at = view->timing.began_at;
    VEC_KEEP(past, &situation->counted,
             view->timing.began_at - past->at < seconds_to_keep(situation->policy, past->action));
}
