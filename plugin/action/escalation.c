#include "action/escalation.h"

static bool is_followed(const struct policy *policy, int action) {
    for (size_t i = 0; i < policy->count; i++)
        if (policy->actions[i].after[0] && policy->actions[i].leader == action)
            return true;
    return false;
}

static struct cue *find(const cues *all, int action, const struct identity *who) {
    VEC_EACH (cue, all)
        if (cue->action == action &&
            (identity_is_node(&cue->who) || identity_same_run(&cue->who, who)))
            return cue;
    return NULL;
}

/* The node outlives its troubles, so a decision counts only if it overlaps with this one. */
static bool bears_on(const struct cue *cue, const struct incident *follower,
                     const struct policy *policy) {
    const struct action *action = &policy->actions[follower->action];
    double rising =
        action_follows_threshold(action) ? 0 : policy->rules->at[action->rule].for_seconds;
    return !identity_is_node(&cue->who) || cue->open_until >= follower->opened_at - rising;
}

void escalation_update(cues *all, incidents *open, const struct policy *policy,
                       const struct view *view, double now) {
    VEC_KEEP(cue, all, !view->complete || view_find(view, &cue->who));
    VEC_EACH (leader, open) {
        if (!leader->decided_at || !is_followed(policy, leader->action))
            continue;
        struct cue *cue = find(all, leader->action, &leader->who);
        if (cue || (cue = VEC_PUSH(all)))
            *cue = (struct cue){leader->action, leader->who, leader->decided_at, now, leader->dry};
    }
    VEC_EACH (follower, open) {
        const struct action *action = &policy->actions[follower->action];
        if (!action->after[0] || follower->cued_at)
            continue;
        const struct cue *cue = find(all, action->leader, &follower->who);
        if (cue && bears_on(cue, follower, policy))
            follower->cued_at = cue->at;
    }
}
