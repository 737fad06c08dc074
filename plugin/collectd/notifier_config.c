#include "base/trust.h"
#include "collectd/notifier.h"

enum { MAX_PER_HOUR = 1000 };

static const double DEFAULT_TIMEOUT_SECONDS = 60;

static bool read_command(const oconfig_item_t *item, void *out) {
    char **words = out;
    if (words[0])
        return option_error(item, "is given twice in one <Action>");
    if (item->values_num < 1 || item->values_num > MAX_ARGUMENTS + 1 ||
        item->values[0].type != OCONFIG_TYPE_STRING)
        return option_error(item, "expects a script's path in quotes, and up to %d arguments",
                            MAX_ARGUMENTS);
    for (int i = 0; i < item->values_num; i++) {
        const oconfig_value_t *value = &item->values[i];
        bool quoted = value->type == OCONFIG_TYPE_STRING;
        words[i] = quoted ? strdup(value->value.string) : strdup(option_text(item, i).text);
        if (!words[i])
            return option_error(item, "out of memory");
    }
    struct script_trust trust;
    if (trust_command(words, &trust) < 0)
        return option_error(item, "expects an executable script that only root can write: %s%s",
                            trust.why,
                            strchr(words[0], ' ') ? " (quote each argument by itself)" : "");
    if (trust.unchecked[0])
        log_line(LOG_WARNING, "cannot check who can change all that is sourced: %s",
                 trust.unchecked);
    return true;
}

static bool read_cause(const oconfig_item_t *item, void *out) {
    struct action *action = out;
    if (action->alert[0])
        return option_error(item, "an <Action> expects just one On or OnThreshold");
    if (option_is(item, "On"))
        return option_name(item, action->alert);
    if (item->values_num != 1)
        return option_error(item, "expects one value's name, such as \"slot_ratio-used\"");
    if (!option_value(item, 0, &action->threshold))
        return false;
    TEXT_COPY(action->alert, value_name(action->threshold).text);
    return !value_is_counter(action->threshold) ||
           option_error(item, "expects a gauge, and %s is a counter", action->alert);
}

static bool read_period(const oconfig_item_t *item, void *seconds) {
    return option_seconds(item, seconds) &&
           (*(double *)seconds > 0 || option_error(item, "expects a time above 0"));
}

static bool read_after(const oconfig_item_t *item, void *out) {
    struct action *action = out;
    if (action->after[0])
        return option_error(item, "is given twice in one <Action>");
    if (item->values_num < 1)
        return option_error(item, "expects another action's name, and perhaps a time");
    oconfig_item_t name = {item->key, item->values, .values_num = 1};
    oconfig_item_t time = {item->key, item->values + 1, .values_num = item->values_num - 1};
    return option_name(&name, action->after) &&
           (!time.values_num || option_seconds(&time, &action->after_seconds));
}

static bool read_cap(const oconfig_item_t *item, void *out) {
    struct amount cap;
    if (!option_amount(item, 0, UNIT_NUMBER, &cap))
        return false;
    if (cap.is_share || cap.number < 1 || cap.number > MAX_PER_HOUR ||
        cap.number != floor(cap.number))
        return option_error(item, "expects a whole number from 1 to %d", MAX_PER_HOUR);
    *(unsigned *)out = (unsigned)cap.number;
    return true;
}

static bool read_globs(const oconfig_item_t *item, void *globs) {
    bool good = item->values_num > 0;
    for (int i = 0; good && i < item->values_num; i++) {
        const oconfig_value_t *value = &item->values[i];
        good =
            value->type == OCONFIG_TYPE_STRING && value->value.string[0] &&
            !strpbrk(value->value.string, " ,") && globs_add(globs, value->value.string) &&
            strlen(globs) < GLOBS_SIZE / 2; /* The action's and the policy's must fit together. */
    }
    return good || option_error(item,
                                "expects names or globs, each in quotes of its own, and under "
                                "%d characters in all",
                                GLOBS_SIZE / 2);
}

static bool read_action(const oconfig_item_t *block, void *out) {
    struct policy *policy = out;
    char name[NAME_SIZE];
    if (!option_name(block, name))
        return false;
    if (policy_find(policy, name))
        return option_error(block, "\"%s\" is defined twice", name);
    if (policy->count == MAX_ACTIONS)
        return option_error(block, "at most %d actions can be defined", MAX_ACTIONS);
    struct action *action = &policy->at[policy->count++];
    *action = (struct action){.threshold = VALUE_COUNT, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    TEXT_COPY(action->name, name);
    const struct block_option options[] = {
        {"On", read_cause, action},
        {"OnThreshold", read_cause, action},
        {"Exec", read_command, action->exec},
        {"ExecOnClear", read_command, action->exec_on_clear},
        {"Timeout", read_period, &action->timeout_seconds},
        {"After", read_after, action},
        {"Repeat", read_period, &action->repeat_seconds},
        {"OneAtATime", option_flag, &action->one_at_a_time},
        {"Cooldown", option_seconds, &action->cooldown_seconds},
        {"MaxPerHour", read_cap, &action->max_per_hour},
        {"ExemptOwner", read_globs, action->exempt.owners},
        {"ExemptSlot", read_globs, action->exempt.slots},
        {0},
    };
    return options_read(block, "<Action>", options) &&
           (action->alert[0] || option_error(block, "\"%s\" expects On or OnThreshold", name)) &&
           (action->exec[0] || option_error(block, "\"%s\" expects Exec", name));
}

/* What one <Plugin> block says. */
struct dry_run {
    bool dry, live;
};

static bool read_dry_run(const oconfig_item_t *item, void *out) {
    struct dry_run *said = out;
    bool dry;
    if (!option_flag(item, &dry))
        return false;
    *(dry ? &said->dry : &said->live) = true;
    return true;
}

/* DryRun holds for the actions in its own block, so that each policy is live or not by itself. In a
 * block with no action it is meant for all, and no other block may then contradict it. */
static bool apply_dry_run(struct policy *policy, size_t first_action, struct dry_run said) {
    policy->dry_run |= said.dry;
    policy->live |= said.live;
    policy->dry_run_for_all |= first_action == policy->count && (said.dry || said.live);
    for (size_t i = first_action; i < policy->count; i++)
        policy->at[i].live = said.live;
    if (!(said.dry && said.live) && !(policy->dry_run_for_all && policy->dry_run && policy->live))
        return true;
    log_line(LOG_ERR, "option DryRun: is true in one place and false in another: make them agree, "
                      "or give it once in each block, beside the actions that it is for");
    return false;
}

bool notifier_configure(struct policy *policy, const oconfig_item_t *block) {
    size_t first_action = policy->count;
    struct dry_run said = {0};
    bool refuse_jobs = false;
    const struct block_option options[] = {
        {"<Action>", read_action, policy},
        {"RefuseJobs", option_flag, &refuse_jobs},
        {"DryRun", read_dry_run, &said},
        {"MaxPerHour", read_cap, &policy->max_per_hour},
        {"ExemptOwner", read_globs, policy->exempt.owners},
        {"ExemptSlot", read_globs, policy->exempt.slots},
        {0},
    };
    if (!options_read(block, "<Plugin notify_slotmem>", options))
        return false;
    policy->refuse_jobs |= refuse_jobs;
    policy->refuse_live |= refuse_jobs && said.live;
    return apply_dry_run(policy, first_action, said);
}

static bool expects(const struct action *action, const char *option, const char *expected) {
    log_line(LOG_ERR, "option %s in action \"%s\": expects %s", option, action->name, expected);
    return false;
}

static bool link_cause(struct action *action, const struct alert_rules *rules) {
    if (action->threshold != VALUE_COUNT)
        return plugin_is_loaded("threshold") ||
               expects(action, "OnThreshold", "LoadPlugin threshold");
    action->rule_index = alert_find(rules, action->alert);
    action->rule = action->rule_index < 0 ? NULL : &rules->at[action->rule_index];
    char expected[600] = "the name of an <Alert> that <Plugin slotmem> has defined (";
    VEC_EACH (rule, rules)
        TEXT_APPEND(expected, "%s\"%s\"", rule == rules->at ? "" : ", ", rule->name);
    TEXT_APPEND(expected, "%s), not \"%s\"", rules->count ? "" : "there is none", action->alert);
    return action->rule || expects(action, "On", expected);
}

static bool link_leader(struct action *action, const struct policy *policy) {
    action->leader = policy_find(policy, action->after);
    for (const struct action *first = action->leader; first; first = first->leader)
        if (first == action)
            return expects(action, "After", "a chain with a first action, not a circle");
    return action->leader || !action->after[0] ||
           expects(action, "After",
                   FORMAT("the name of another <Action>, not \"%s\"", action->after));
}

/* reap is the only script for the node that picks jobs. An admin's copy is known by its name. */
static bool runs_reap(const struct action *action) {
    for (char *const *word = action->exec; *word; word++)
        if (strcasestr(basename(*word), "reap"))
            return true;
    return false;
}

/* An option that would be silently ignored is an error. */
static bool check_node_action(const struct action *action) {
    if (action->leader && action_is_for_jobs(action->leader))
        return expects(action, "After", "an action for the node, as this one is");
    if ((action->exempt.owners[0] || action->exempt.slots[0]) && !runs_reap(action))
        return expects(action, action->exempt.owners[0] ? "ExemptOwner" : "ExemptSlot",
                       "an alert about jobs, or a script with \"reap\" in its name");
    return !action->one_at_a_time ||
           expects(action, "OneAtATime", "an alert about jobs, and this one is about the node");
}

bool notifier_link(struct policy *policy, const struct alert_rules *rules) {
    VEC_EACH (action, policy)
        if (!link_cause(action, rules) || !link_leader(action, policy))
            return false;
    VEC_EACH (action, policy) {
        if (!action_is_for_jobs(action) && !check_node_action(action))
            return false;
        globs_add(action->exempt.owners, policy->exempt.owners);
        globs_add(action->exempt.slots, policy->exempt.slots);
    }
    return true;
}
