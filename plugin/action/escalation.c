/* After: finds the decision that each following action waits for. */
#include "action/incident.h"

static bool is_followed(const struct policy *policy, const struct action *action) {
    for (size_t i = 0; i < policy->count; i++)
        if (policy->at[i].leader == action)
            return true;
    return false;
}

static struct past_decision *find(const past_decisions *all, const struct action *action,
                                  const struct identity *who) {
    VEC_EACH (past, all)
        if (past->action == action &&
            (identity_is_node(&past->who) || identity_same_run(&past->who, who)))
            return past;
    return NULL;
}

/* A decision about the node counts only if its incident overlaps with the follower's trouble. */
static bool overlaps(const struct past_decision *past, const struct incident *follower) {
    double rising = follower->action->rule ? follower->action->rule->for_seconds : 0;
    return !identity_is_node(&past->who) || past->open_until >= follower->opened_at - rising;
}

void escalation_update(struct situation *situation) {
    past_decisions *all = &situation->leading;
    VEC_KEEP(past, all, !situation->view->complete || view_find(situation->view, &past->who));
    VEC_EACH (leader, &situation->incidents) {
        if (!leader->decided_at || !is_followed(situation->policy, leader->action))
            continue;
        struct past_decision *past = find(all, leader->action, &leader->who);
        if (past || (past = VEC_PUSH(all)))
            *past = (struct past_decision){leader->action, leader->who, leader->dry,
                                           leader->decided_at, .open_until = situation->now};
    }
    VEC_EACH (follower, &situation->incidents) {
        const struct past_decision *past = find(all, follower->action->leader, &follower->who);
        if (past && !follower->leader_decided_at && overlaps(past, follower))
            follower->leader_decided_at = past->at;
    }
}
