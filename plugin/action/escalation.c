/* After: finds the decision that each following action waits for. */
#include "action/incident.h"

static bool concerns(const struct past_decision *past, const struct action *action,
                     const struct identity *who) {
    return past->action == action &&
           (identity_is_node(&past->who) || identity_same_run(&past->who, who));
}

/* A decision about the node counts only if its incident overlaps with the follower's trouble. If
 * the leader follows that same alert among others, only its decision about that one counts. */
static bool leads(const struct past_decision *past, const struct incident *follower) {
    if (!concerns(past, follower->action->leader, &follower->who))
        return false;
    const struct cause *on = incident_cause(follower);
    int same = action_find_cause(past->action, on->name);
    double rising = on->rule ? on->rule->for_seconds : 0;
    return (same < 0 || same == past->cause) &&
           (!identity_is_node(&past->who) || past->open_until >= follower->opened_at - rising);
}

void escalation_update(struct situation *situation) {
    past_decisions *all = &situation->leading;
    VEC_KEEP(past, all, !situation->view->complete || view_find(situation->view, &past->who));
    VEC_EACH (leader, &situation->incidents) {
        if (!leader->decided_at ||
            !VEC_FIND(action, situation->policy, action->leader == leader->action))
            continue;
        struct past_decision *past =
            VEC_FIND(each, all,
                     concerns(each, leader->action, &leader->who) && each->cause == leader->cause);
        past = past ? past : VEC_PUSH(all);
        if (past)
            *past = (struct past_decision){leader->action,     leader->who,
                                           leader->dry,        leader->cause,
                                           leader->decided_at, .open_until = situation->now};
    }
    VEC_EACH (follower, &situation->incidents) {
        const struct past_decision *past = VEC_FIND(each, all, leads(each, follower));
        if (past && !follower->leader_decided_at)
            follower->leader_decided_at = past->at;
    }
}
