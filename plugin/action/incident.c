#include "action/incident.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MAX_FAILURES = 3 };

static const double RETRY_SECONDS = 60, PUT_OFF_SECONDS = 5, LONGEST_PUT_OFF_SECONDS = 300;

/* It grows, or a whole pool that waits for its turn to drain would swamp the collector. */
static double put_off_seconds(unsigned earlier) {
    return fmin(PUT_OFF_SECONDS * pow(1.25, earlier), LONGEST_PUT_OFF_SECONDS);
}

bool breach_holds(const struct breach *breach, double value) {
    bool outside = value < breach->least || value > breach->most;
    return !isnan(value) && outside != breach->inverted;
}

/* Yes: act. No: it has cleared. Unknown: neither, for now. */
static enum truth cause(const struct incident *incident, const struct action *action,
                        const struct subject *subject) {
    if (!action_follows_threshold(action)) {
        const struct alert_timer *timer = &subject->alert[action->rule];
        bool agree = timer->firing == (timer->now == TRUTH_YES);
        return agree ? timer->now : TRUTH_UNKNOWN;
    }
    double value = subject->value[action->threshold];
    if (isnan(value))
        return TRUTH_UNKNOWN;
    if (breach_holds(&incident->breach, value))
        return TRUTH_YES;
    return incident->breach.released || !incident->needs_undoing ? TRUTH_NO : TRUTH_UNKNOWN;
}

/* Two alerts may have asked for one drain. */
static bool share_undoing(const struct incident *a, const struct incident *b,
                          const struct policy *policy) {
    const char *first = policy->actions[a->action].exec_on_clear.words[0];
    const char *second = policy->actions[b->action].exec_on_clear.words[0];
    return a != b && b->phase != PHASE_CLOSED && identity_same_run(&a->who, &b->who) && first &&
           second && text_equal(first, second);
}

/* The drain must last until both have cleared, and no script that drains may come after. */
static bool undoing_must_wait(const struct incident *incident, const incidents *all,
                              const struct policy *policy, const struct subject *subject,
                              double now) {
    VEC_EACH (other, all)
        if (share_undoing(incident, other, policy) &&
            (other->running || now < other->orphan_until ||
             (other->needs_undoing &&
              cause(other, &policy->actions[other->action], subject) != TRUTH_NO)))
            return true;
    return now < incident->orphan_until || (incident->clearing && now < incident->not_before);
}

/* It would find the drain in force, and then lose it. */
static bool doing_must_wait(const struct incident *incident, const incidents *all,
                            const struct policy *policy, double now) {
    VEC_EACH (other, all)
        if ((other == incident || share_undoing(incident, other, policy)) && other->clearing &&
            (other->running || now < other->orphan_until))
            return true;
    return now < incident->not_before;
}

/* By the sample's time: the action before must have had its chance to show. */
static bool is_cued(const struct incident *incident, const struct action *action,
                    const struct view *view) {
    return !action->after[0] ||
           (incident->cued_at && view->timing.began_at > incident->cued_at + action->after_seconds);
}

bool incident_is_counted(const struct incident *incident) {
    return incident->needs_undoing && !incident->rearmed;
}

bool incident_awaits_turn(const struct incident *incident, const struct policy *policy,
                          const struct view *view) {
    const struct action *action = &policy->actions[incident->action];
    const struct subject *subject = view_find(view, &incident->who);
    return subject && incident->phase == PHASE_DUE && !incident->decided_at &&
           is_cued(incident, action, view) && cause(incident, action, subject) == TRUTH_YES;
}

enum move incident_next(const struct incident *incident, const incidents *all,
                        const struct policy *policy, const struct view *view, double now) {
    const struct action *action = &policy->actions[incident->action];
    const struct subject *subject = view_find(view, &incident->who);
    bool due = incident->phase == PHASE_DUE && is_cued(incident, action, view);
    /* An action that follows another is not refused when that one has helped. */
    bool undecided = due && !incident->decided_at && (!action->after[0] || incident->told[0]);
    if (incident->running || (!subject && !view->complete))
        return MOVE_WAIT;
    if (!subject)
        return undecided ? MOVE_REFUSE : MOVE_CLOSE;
    enum truth holds = cause(incident, action, subject);
    if (holds == TRUTH_YES)
        return due && view->timing.began_at > incident->ran_at &&
                       !doing_must_wait(incident, all, policy, now)
                   ? MOVE_ACT
                   : MOVE_WAIT;
    if (holds == TRUTH_UNKNOWN)
        return MOVE_WAIT;
    if (!incident->needs_undoing || !action->exec_on_clear.words[0])
        return undecided ? MOVE_REFUSE : MOVE_CLOSE;
    return undoing_must_wait(incident, all, policy, subject, now) ? MOVE_WAIT : MOVE_UNDO;
}

void incident_record(struct incident *incident, const struct action *action, enum outcome outcome,
                     double now) {
    bool failed = outcome == OUTCOME_FAILED;
    bool put_off = outcome == OUTCOME_PUT_OFF;
    incident->running = false;
    incident->ran_at = now;
    incident->not_before = now + (failed ? RETRY_SECONDS : put_off_seconds(incident->put_offs));
    incident->put_offs = put_off ? incident->put_offs + 1 : 0;
    if (incident->clearing) {
        /* A drain must be undone, however many tries that takes. */
        if (!failed && !put_off)
            incident->phase = PHASE_CLOSED;
        if (failed) { /* It may have worked all the same, so Exec is due if the alert returns. */
            incident->phase = PHASE_DUE;
            incident->failures = 0;
            incident->rearmed = true;
        }
        return;
    }
    if (put_off)
        return;
    if (!incident->decided_at)
        incident->decided_at = now;
    incident->failures += failed;
    incident->dry = outcome == OUTCOME_DRY_RUN && (incident->dry || !incident->needs_undoing);
    incident->needs_undoing |= outcome != OUTCOME_REFUSED;
    incident->rearmed &= outcome == OUTCOME_REFUSED;
    if (!action->repeat_seconds)
        incident->phase = failed && incident->failures < MAX_FAILURES ? PHASE_DUE : PHASE_SPENT;
    else if (!failed)
        incident->not_before = now + action->repeat_seconds;
}

void incident_explain(struct incident *incident, const struct policy *policy,
                      const struct subject *subject, double now) {
    const struct action *action = &policy->actions[incident->action];
    memcpy(incident->evidence, subject->value, sizeof incident->evidence);
    if (!action_follows_threshold(action)) {
        alert_explain(&policy->rules->at[action->rule], &subject->alert[action->rule],
                      subject->value, incident->reason, sizeof incident->reason);
        return;
    }
    const struct breach *breach = &incident->breach;
    enum unit unit = VALUES[action->threshold].unit;
    TEXT_FORMAT(incident->reason, "%s is %s (threshold%s", value_name(action->threshold).text,
                show(subject->value[action->threshold], unit).text,
                breach->inverted ? ", inverted," : "");
    if (!isnan(breach->least))
        TEXT_APPEND(incident->reason, " min %s", show(breach->least, unit).text);
    if (!isnan(breach->most))
        TEXT_APPEND(incident->reason, " max %s", show(breach->most, unit).text);
    TEXT_APPEND(incident->reason, "), for %s", show(now - incident->opened_at, UNIT_SECONDS).text);
}
