/* After: finds the decision that each following action waits for. */
#include "action/incident.h"

static struct past_decision *find(const past_decisions *all, const struct action *action,
                                  const struct identity *who) {
    return VEC_FIND(past, all,
                    past->action == action &&
                        (identity_is_node(&past->who) || identity_same_run(&past->who, who)));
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
        if (!leader->decided_at ||
            !VEC_FIND(action, situation->policy, action->leader == leader->action))
            continue;
        struct past_decision *past = find(all, leader->action, &leader->who);
        past = past ? past : VEC_PUSH(all);
        if (past)
            *past = (struct past_decision){leader->action, leader->who, leader->dry,
                                           leader->decided_at, .open_until = situation->now};
    }
    VEC_EACH (follower, &situation->incidents) {
        const struct past_decision *past = find(all, follower->action->leader, &follower->who);
        if (past && !follower->leader_decided_at && overlaps(past, follower))
            follower->leader_decided_at = past->at;
    }
}
