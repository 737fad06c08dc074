#include "setup/choice.h"

#include "schedd/settings.h"

const char *const POLICY_NAMES[] = {"strict", "elastic", "self-healing", "overcommit", "watch-only",
                                    "learn",  NULL};

bool policy_acts_on_schedd(int policy) {
    return policy == ELASTIC || policy == OVERCOMMIT || policy == LEARN;
}

enum learn_mode choice_learn_mode(const char *word) {
    enum learn_mode mode = LEARN_BOTH;
    while (mode != LEARN_OFF && strcasecmp(word, LEARN_MODE_NAMES[mode]) != 0)
        mode--;
    return mode;
}

static bool has_any(const struct choice *choice, int count) {
    bool any = false;
    for (int i = 0; i < count; i++)
        any |= choice->policy[i] != POLICY_OFF;
    return any;
}

bool choice_is_empty(const struct choice *choice) {
    return !has_any(choice, POLICIES);
}

bool choice_has_node_policy(const struct choice *choice) {
    return choice->execute && has_any(choice, NODE_POLICIES);
}

enum policy_state choice_on_node(const struct choice *choice, int policy) {
    return choice->execute ? choice->policy[policy] : POLICY_OFF;
}

enum policy_state choice_resizing(const struct choice *choice) {
    enum policy_state state = POLICY_OFF;
    for (int i = 0; choice->submit && i < POLICIES; i++)
        if (policy_acts_on_schedd(i) && choice->policy[i] > state)
            state = choice->policy[i];
    return state;
}
