#include "action/guards.h"

#include "base/text.h"

#include <fnmatch.h>
#include <math.h>

static const double HOUR_SECONDS = 3600, TURN_SECONDS = 60;

enum { ANY_ACTION = -1 };

static bool matches(const struct patterns *patterns, const char *name) {
    for (size_t i = 0; name[0] && i < patterns->count; i++)
        if (fnmatch(patterns->at[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static struct hold check_exemptions(const struct exemptions *exempt, const struct identity *who) {
    if (identity_is_node(who))
        return (struct hold){0};
    if (matches(&exempt->owners, who->owner))
        return (struct hold){HOLD_EXEMPT, "the owner is exempt"};
    if (matches(&exempt->slots, who->slot) || matches(&exempt->slots, who->name))
        return (struct hold){HOLD_EXEMPT, "the slot is exempt"};
    if ((exempt->owners.count && !who->owner[0]) || (exempt->slots.count && !who->name[0]))
        return (struct hold){HOLD_FOR_NOW, "it is not known whether the job is exempt"};
    return (struct hold){0};
}

/* Its script is running, and becomes a deed unless it refuses. */
static bool is_deed_to_be(const struct incident *incident) {
    return incident->running && !incident->clearing && !incident_is_counted(incident);
}

static bool same_job(const struct identity *a, const struct identity *b) {
    return text_equal(a->global_job_id, b->global_job_id);
}

/* How many deeds lie within those seconds: of any job, if `who` is NULL. */
static size_t count_deeds(const struct situation *situation, int action, const struct identity *who,
                          double seconds) {
    size_t count = 0;
    VEC_EACH (deed, situation->deeds)
        count += (action == ANY_ACTION || deed->action == action) &&
                 situation->now - deed->at < seconds && (!who || same_job(&deed->who, who));
    VEC_EACH (other, situation->incidents)
        count += (action == ANY_ACTION || other->action == action) && is_deed_to_be(other) &&
                 (!who || same_job(&other->who, who));
    return count;
}

/* The guards that look at this job alone. */
static struct hold check_job(const struct situation *situation, const struct incident *incident) {
    const struct action *action = &situation->policy->actions[incident->action];
    const struct identity *who = &incident->who;
    struct hold hold = check_exemptions(&situation->policy->exempt, who);
    if (!hold.kind)
        hold = check_exemptions(&action->exempt, who);
    if (hold.kind || incident_is_counted(incident) || !action->cooldown_seconds)
        return hold;
    if (!identity_is_node(who) && !who->global_job_id[0])
        return (struct hold){HOLD_FOR_NOW, "a cooldown needs the job's id, which is not known"};
    if (count_deeds(situation, incident->action, who, action->cooldown_seconds)) {
        hold.kind = HOLD_FOR_NOW;
        TEXT_FORMAT(hold.why, "within the cooldown of %s",
                    show(action->cooldown_seconds, UNIT_SECONDS).text);
    }
    return hold;
}

static struct hold check_cap(const struct situation *situation, int action, unsigned most) {
    struct hold hold = {0};
    if (most && count_deeds(situation, action, NULL, HOUR_SECONDS) >= most) {
        hold.kind = HOLD_FOR_NOW;
        TEXT_FORMAT(hold.why, "the cap of %u an hour%s is reached", most,
                    action == ANY_ACTION ? " for all actions" : "");
    }
    return hold;
}

/* Under a hard limit nobody exceeds, and the fuller slot goes first. Unknown goes last. */
static int compare_offence(const struct subject *a, const struct subject *b) {
    static const enum value KEYS[] = {SLOT_EXCEEDED, SLOT_USED_RATIO};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(KEYS); i++)
        order = ORDER(fmax(a->value[KEYS[i]], -1), fmax(b->value[KEYS[i]], -1));
    return order;
}

static bool must_give_way(const struct situation *situation, const struct incident *incident) {
    const struct view *view = situation->view;
    VEC_EACH (deed, situation->deeds)
        if (deed->action == incident->action && view->timing.began_at < deed->at + TURN_SECONDS &&
            !(deed->gone_at && view->timing.began_at > deed->gone_at))
            return true;
    const struct subject *subject = view_find(view, &incident->who);
    VEC_EACH (other, situation->incidents) {
        if (other == incident || other->action != incident->action)
            continue;
        if (other->running)
            return true;
        const struct subject *rival = view_find(view, &other->who);
        if (rival && compare_offence(rival, subject) > 0 &&
            incident_awaits_turn(other, situation->policy, view) &&
            !check_job(situation, other).kind)
            return true;
    }
    return false;
}

struct hold guards_check(const struct situation *situation, const struct incident *incident,
                         bool undoing) {
    const struct action *action = &situation->policy->actions[incident->action];
    struct hold hold = undoing ? (struct hold){0} : check_job(situation, incident);
    if (situation->paused && hold.kind != HOLD_EXEMPT)
        return (struct hold){HOLD_FOR_NOW, "slotmem is paused"};
    if (hold.kind || undoing || incident_is_counted(incident))
        return hold;
    hold = check_cap(situation, incident->action, action->max_per_hour);
    if (!hold.kind)
        hold = check_cap(situation, ANY_ACTION, situation->policy->max_per_hour);
    if (!hold.kind && action->cooldown_seconds && situation->deeds->count >= MAX_DEEDS)
        return (struct hold){HOLD_FOR_NOW, "too many cooldowns are running"};
    if (!hold.kind && action->one_at_a_time && must_give_way(situation, incident))
        return (struct hold){HOLD_FOR_NOW, "another job goes first"};
    return hold;
}

static double seconds_to_keep(const struct policy *policy, int index) {
    const struct action *action = &policy->actions[index];
    bool capped = action->max_per_hour || policy->max_per_hour;
    return fmax(action->cooldown_seconds,
                capped ? HOUR_SECONDS : action->one_at_a_time * TURN_SECONDS);
}

bool deeds_add(deeds *all, const struct policy *policy, const struct incident *incident,
               double now) {
    if (!seconds_to_keep(policy, incident->action))
        return true;
    struct deed *deed = VEC_PUSH(all);
    if (deed)
        *deed = (struct deed){incident->action, incident->who, .at = now, .dry = incident->dry};
    return deed;
}

void deeds_age(deeds *all, const struct policy *policy, const struct view *view, double now) {
    VEC_EACH (deed, all)
        if (!deed->gone_at && view->complete && !view_find(view, &deed->who))
            deed->gone_at = view->timing.began_at;
    double passed = fmin(view->timing.began_at, now);
    VEC_KEEP(deed, all, passed - deed->at < seconds_to_keep(policy, deed->action));
}
