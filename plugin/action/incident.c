#include "action/incident.h"

enum { MAX_FAILURES = 3 };

static const double RETRY_SECONDS = 60, PUT_OFF_SECONDS = 5, MAX_PUT_OFF_SECONDS = 300;

/* The delay grows, or a whole pool that waits for its turn to drain would swamp the collector. */
static double put_off_seconds(unsigned earlier) {
    return fmin(PUT_OFF_SECONDS * pow(1.25, earlier), MAX_PUT_OFF_SECONDS);
}

/* Whether the cause holds. While that is unknown, nothing is done and nothing is undone. */
static enum truth cause(const struct incident *incident, const struct subject *subject) {
    if (incident_cause(incident)->rule) {
        const struct alert_timer *timer = &subject->alert[incident_cause(incident)->rule_index];
        bool agree = timer->firing == (timer->now == TRUTH_YES);
        return agree ? timer->now : TRUTH_UNKNOWN;
    }
    const struct breach *breach = &incident->breach;
    double value = subject->value[incident->action->threshold];
    if (isnan(value))
        return TRUTH_UNKNOWN;
    if ((value < breach->min || value > breach->max) != breach->inverted)
        return TRUTH_YES;
    return breach->released || !incident->needs_undoing ? TRUTH_NO : TRUTH_UNKNOWN;
}

/* A dry run must change nothing, so what the action did while it was live is undone at once. */
static enum truth cause_in_force(const struct incident *incident, const struct subject *subject,
                                 const struct policy *policy) {
    bool left_from_live = action_is_dry(policy, incident->action) && incident->needs_undoing &&
                          !incident->dry && incident->action->exec_on_clear[0];
    return left_from_live ? TRUTH_NO : cause(incident, subject);
}

/* Two incidents with the same ExecOnClear may have asked for one and the same drain. */
static bool share_undoing(const struct incident *a, const struct incident *b) {
    const char *first = a->action->exec_on_clear[0];
    const char *second = b->action->exec_on_clear[0];
    return a != b && b->phase != PHASE_CLOSED && identity_same_run(&a->who, &b->who) && first &&
           second && text_equal(first, second);
}

static bool script_may_run(const struct incident *incident, double now) {
    return incident->running || now < incident->orphan_until;
}

/* A shared drain must last until both alerts have cleared, and must not be undone while a script
 * that drains may still be running. */
static bool undoing_must_wait(const struct incident *incident, const struct subject *subject,
                              const struct situation *situation) {
    double now = situation->now;
    VEC_EACH (other, &situation->incidents)
        if (share_undoing(incident, other) &&
            (script_may_run(other, now) ||
             (other->needs_undoing && (incident->dry || !other->dry) &&
              cause_in_force(other, subject, situation->policy) != TRUTH_NO)))
            return true;
    return script_may_run(incident, now) || (incident->clearing && now < incident->not_before);
}

/* After goes by the sample's time, so that the leading action has had its chance to show. */
static bool is_due(const struct incident *incident, const struct view *view) {
    double from = incident->leader_decided_at;
    return incident->phase == PHASE_DUE &&
           (!incident->action->leader ||
            (from && view->timing.began_at > from + incident->action->after_seconds));
}

/* An action with several alerts runs for one at a time, since that run may cure the others too,
 * which only a later sample can show. The alert that has waited longest goes first. */
static bool runs_for_another_alert(const struct incident *incident,
                                   const struct situation *situation) {
    const struct view *view = situation->view;
    VEC_EACH (other, &situation->incidents) {
        if (other == incident || other->action != incident->action ||
            !identity_is_node(&other->who))
            continue;
        bool ready = is_due(other, view) && situation->now >= other->not_before &&
                     cause(other, &view->node) == TRUTH_YES && !other->logged[0];
        if (script_may_run(other, situation->now) || other->ran_at >= view->timing.began_at ||
            (ready && other->ran_at < incident->ran_at))
            return true;
    }
    return false;
}

/* Beside a running ExecOnClear, Exec would find the drain in force, and then lose it. */
static bool doing_must_wait(const struct incident *incident, const struct situation *situation) {
    VEC_EACH (other, &situation->incidents)
        if ((other == incident || share_undoing(incident, other)) && other->clearing &&
            script_may_run(other, situation->now))
            return true;
    return situation->now < incident->not_before || runs_for_another_alert(incident, situation);
}

bool incident_uses(const struct incident *incident, enum value value) {
    const struct alert_rule *rule = incident_cause(incident)->rule;
    return rule ? alert_uses(rule, value) : incident->action->threshold == value;
}

bool incident_is_counted(const struct incident *incident) {
    return incident->needs_undoing && !incident->rearmed;
}

bool incident_awaits_turn(const struct incident *incident, const struct view *view) {
    const struct subject *subject = view_find(view, &incident->who);
    return subject && !incident->decided_at && is_due(incident, view) &&
           cause(incident, subject) == TRUTH_YES;
}

enum step incident_next(const struct incident *incident, const struct situation *situation) {
    const struct view *view = situation->view;
    bool complete = view->complete;
    const struct subject *subject = view_find(view, &incident->who);
    bool due = is_due(incident, view);
    if (incident->running || (!subject && !complete))
        return STEP_WAIT;
    enum truth holds = subject ? cause_in_force(incident, subject, situation->policy) : TRUTH_NO;
    if (holds == TRUTH_YES && due && view->timing.began_at > incident->ran_at)
        return doing_must_wait(incident, situation) ? STEP_WAIT : STEP_ACT;
    if (holds != TRUTH_NO)
        return STEP_WAIT;
    if (subject && incident->needs_undoing && incident->action->exec_on_clear[0])
        return undoing_must_wait(incident, subject, situation) ? STEP_WAIT : STEP_UNDO;
    /* It is no refusal when the action that it follows has helped, or its run for another alert. */
    bool may_be_helped = incident->action->leader || incident->action->on.count > 1;
    bool undecided = due && !incident->decided_at && (!may_be_helped || incident->logged[0]);
    return undecided ? STEP_REFUSE : STEP_CLOSE;
}

void incident_record(struct incident *incident, enum outcome outcome, double now) {
    bool failed = outcome == OUTCOME_FAILED;
    bool put_off = outcome == OUTCOME_PUT_OFF;
    incident->running = false;
    incident->ran_at = now;
    incident->not_before = now + (failed ? RETRY_SECONDS : put_off_seconds(incident->put_offs));
    incident->put_offs = put_off ? incident->put_offs + 1 : 0;
    if (put_off)
        return;
    if (incident->clearing) {
        /* A failed ExecOnClear is tried until it works. It may have worked all the same, so Exec
         * is due again if the alert returns. */
        incident->phase = failed ? PHASE_DUE : PHASE_CLOSED;
        incident->failures = 0;
        incident->rearmed |= failed;
        return;
    }
    if (!incident->decided_at)
        incident->decided_at = now;
    incident->failures += failed;
    incident->dry = outcome == OUTCOME_DRY_RUN && (incident->dry || !incident->needs_undoing);
    incident->needs_undoing |= outcome != OUTCOME_REFUSED;
    incident->rearmed &= outcome == OUTCOME_REFUSED;
    if (!incident->action->repeat_seconds)
        incident->phase = failed && incident->failures < MAX_FAILURES ? PHASE_DUE : PHASE_SPENT;
    else if (!failed)
        incident->not_before = now + incident->action->repeat_seconds;
}

void incident_explain(struct incident *incident, const struct subject *subject, double now) {
    const struct action *action = incident->action;
    memcpy(incident->evidence, subject->value, sizeof incident->evidence);
    const struct cause *on = incident_cause(incident);
    if (on->rule) {
        alert_explain(on->rule, &subject->alert[on->rule_index], subject->value, incident->reason,
                      sizeof incident->reason);
        return;
    }
    const struct breach *breach = &incident->breach;
    enum unit unit = VALUES[action->threshold].unit;
    TEXT_FORMAT(incident->reason, "%s is %s (threshold%s", on->name,
                show(subject->value[action->threshold], unit).text,
                breach->inverted ? ", inverted," : "");
    if (!isnan(breach->min))
        TEXT_APPEND(incident->reason, " min %s", show(breach->min, unit).text);
    if (!isnan(breach->max))
        TEXT_APPEND(incident->reason, " max %s", show(breach->max, unit).text);
    TEXT_APPEND(incident->reason, "), for %s", show(now - incident->opened_at, UNIT_SECONDS).text);
}
