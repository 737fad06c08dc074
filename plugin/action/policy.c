#include "action/policy.h"

const struct action *policy_find(const struct policy *policy, const char *name) {
    return VEC_FIND(action, policy, strcasecmp(action->name, name) == 0);
}

bool action_is_for_jobs(const struct action *action) {
    return action->rule ? alert_is_for_jobs(action->rule) : value_is_of_slot(action->threshold);
}

bool action_uses(const struct action *action, enum value value) {
    return action->rule ? alert_uses(action->rule, value) : action->threshold == value;
}
