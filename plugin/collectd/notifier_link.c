/* Settles the actions once all of collectd's config has been read. A mistake that the admin typed
 * fails them all. An action that cannot work because a policy was overridden is off alone. */
#include "collectd/notifier.h"

/* Logs a mistake in the site's own action, and returns false. */
static bool expects(const struct action *action, const char *option, const char *expected) {
    log_line(LOG_ERR, "option %s in action \"%s\": expects %s", option, action->name, expected);
    return false;
}

static bool turn_off(struct action *action, const char *why) {
    if (!action->off[0])
        TEXT_COPY(action->off, why);
    return true;
}

/* Returns why a policy's action must not follow the alert that now has this name, or "". */
static struct formatted misfit(const struct action *action, const char *alert,
                               const definitions *all) {
    const struct definition *meant = definitions_find(all, DEFINED_ALERT, alert, action->policy);
    const struct definition *winner = definitions_winner(all, DEFINED_ALERT, alert);
    if (!winner)
        return text_formatted("there is no alert \"%s\"", alert);
    if (winner->policy[0] && winner != meant)
        return text_formatted("alert \"%s\" is that of policy %s", alert, winner->policy);
    if (meant && meant->for_jobs != winner->for_jobs)
        return text_formatted("it is for %s, and the site's alert \"%s\" is not",
                              meant->for_jobs ? "jobs" : "the node", alert);
    return (struct formatted){""};
}

static bool link_cause(struct action *action, struct cause *cause,
                       const struct view_source *source) {
    if (action->threshold != VALUE_COUNT)
        return plugin_is_loaded("threshold") ||
               expects(action, "OnThreshold", "LoadPlugin threshold");
    struct formatted why = misfit(action, cause->name, source->definitions);
    if (action->policy[0] && why.text[0])
        return turn_off(action, why.text);
    const struct alert_rules *rules = source->rules;
    cause->rule_index = alert_find(rules, cause->name);
    if (cause->rule_index >= 0) {
        cause->rule = &rules->at[cause->rule_index];
        return action->on.count == 1 || !alert_is_for_jobs(cause->rule) ||
               expects(action, "On", "one alert about jobs, or else alerts about the node alone");
    }
    /* It may be a policy's alert that an upgrade has taken away. */
    if (VEC_FIND(each, source->definitions, each->kind == DEFINED_ALERT && each->policy[0]))
        return turn_off(action, why.text);
    char expected[600] = "the name of an <Alert> that <Plugin slotmem> has defined (";
    for (size_t i = 0; i < rules->count; i++)
        TEXT_APPEND(expected, "%s\"%s\"", i ? ", " : "", rules->at[i].name);
    TEXT_APPEND(expected, "%s), not \"%s\"", rules->count ? "" : "there is none", cause->name);
    return expects(action, "On", expected);
}

/* Returns what After expects and has not got, or "". */
static struct formatted leader_problem(const struct action *action, const struct action *leader) {
    if (!leader)
        return text_formatted("the name of another <Action>, not \"%s\"", action->after);
    for (const struct action *first = leader; first; first = first->leader)
        if (first == action)
            return text_formatted("a chain with a first action, not a circle");
    if (!action_has_cause(leader))
        return text_formatted("an action that has an alert, and \"%s\" has none", leader->name);
    if (action_is_for_jobs(leader) && !action_is_for_jobs(action))
        return text_formatted("an action for the node, as this one is");
    return (struct formatted){""};
}

/* A chain can run through the site's actions and a policy's, so where there are both, a broken
 * one need not be anybody's typing mistake. */
static bool link_leader(struct action *action, const struct policy *policy) {
    if (!action->after[0] || !action_has_cause(action))
        return true;
    const struct action *leader = policy_find(policy, action->after);
    struct formatted problem = leader_problem(action, leader);
    if (!problem.text[0]) {
        action->leader = leader;
        return true;
    }
    return VEC_FIND(each, &policy->definitions, each->kind == DEFINED_ACTION && each->policy[0])
               ? turn_off(action, FORMAT("After expects %s", problem.text))
               : expects(action, "After", problem.text);
}

static void put_in_settings(struct action *action, char **words, const struct amount *settings) {
    for (char **word = words; *word; word++) {
        enum config_setting setting = setting_named(*word);
        char *value = setting ? strdup(setting_argument(settings[setting]).text) : NULL;
        if (value) {
            free(*word);
            *word = value;
        } else if (setting) {
            turn_off(action, "out of memory");
        }
    }
}

bool notifier_link(struct policy *policy, const struct view_source *source) {
    VEC_EACH (action, policy)
        VEC_EACH (cause, &action->on)
            if (!link_cause(action, cause, source))
                return false;
    VEC_EACH (action, policy) {
        if (!link_leader(action, policy))
            return false;
        if (action->one_at_a_time && action_has_cause(action) && !action_is_for_jobs(action))
            return expects(action, "OneAtATime",
                           "an alert about jobs, and this one is about the node");
        put_in_settings(action, action->exec, source->settings);
        put_in_settings(action, action->exec_on_clear, source->settings);
        globs_add(action->exempt.owners, policy->exempt.owners);
        globs_add(action->exempt.slots, policy->exempt.slots);
    }
    return true;
}
