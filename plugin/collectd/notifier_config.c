#include "base/log.h"
#include "base/text.h"
#include "collectd/notifier.h"

enum { HIGHEST_CAP = 1000 };

static const double DEFAULT_TIMEOUT_SECONDS = 60;

static bool read_command(struct command *command, const oconfig_item_t *item) {
    if (command->words[0])
        return option_error(item, "is given twice in one <Action>");
    if (item->values_num < 1 || item->values_num > MAX_ARGUMENTS + 1 ||
        item->values[0].type != OCONFIG_TYPE_STRING)
        return option_error(item, "expects a script's path in quotes, and up to %d arguments",
                            MAX_ARGUMENTS);
    char why[400];
    const char *path = item->values[0].value.string;
    if (!script_is_safe(path, why, sizeof why))
        return option_error(item, "expects an executable script that only root can write: %s%s",
                            why, strchr(path, ' ') ? " (quote each argument by itself)" : "");
    for (int i = 0; i < item->values_num; i++) {
        const oconfig_value_t *value = &item->values[i];
        char plain[32];
        if (value->type == OCONFIG_TYPE_NUMBER)
            TEXT_FORMAT(plain, "%.15g", value->value.number);
        else if (value->type == OCONFIG_TYPE_BOOLEAN)
            TEXT_COPY(plain, value->value.boolean ? "true" : "false");
        command->words[i] =
            strdup(value->type == OCONFIG_TYPE_STRING ? value->value.string : plain);
        if (!command->words[i])
            return option_error(item, "out of memory");
    }
    return true;
}

static bool read_cause(struct action *action, const oconfig_item_t *item) {
    if (action->alert[0] || action_follows_threshold(action))
        return option_error(item, "an <Action> expects just one On or OnThreshold");
    if (option_is(item, "On"))
        return option_name(item, action->alert);
    if (item->values_num != 1)
        return option_error(item, "expects one value's name, such as \"slot_ratio-used\"");
    return option_value(item, 0, &action->threshold) &&
           (action->threshold != NODE_OOM_KILLS ||
            option_error(item, "expects a gauge, and oom_kills is a counter"));
}

static bool read_period(const oconfig_item_t *item, double *out) {
    return option_seconds(item, out) && (*out > 0 || option_error(item, "expects a time above 0"));
}

static bool read_after(struct action *action, const oconfig_item_t *item) {
    if (action->after[0])
        return option_error(item, "is given twice in one <Action>");
    if (item->values_num < 1)
        return option_error(item, "expects another action's name, and perhaps a time");
    oconfig_item_t name = *item;
    oconfig_item_t time = *item;
    name.values_num = 1;
    time.values++;
    time.values_num--;
    return option_name(&name, action->after) &&
           (!time.values_num || option_seconds(&time, &action->after_seconds));
}

static bool read_cap(const oconfig_item_t *item, unsigned *out) {
    struct amount most;
    if (!option_amount(item, 0, UNIT_NUMBER, &most))
        return false;
    if (most.is_share || most.number < 1 || most.number > HIGHEST_CAP ||
        most.number != floor(most.number))
        return option_error(item, "expects a whole number from 1 to %d", HIGHEST_CAP);
    *out = (unsigned)most.number;
    return true;
}

static bool is_exemption(const oconfig_item_t *item) {
    return option_is(item, "ExemptOwner") || option_is(item, "ExemptSlot");
}

static bool read_exemption(struct exemptions *exempt, const oconfig_item_t *item) {
    struct patterns *patterns = option_is(item, "ExemptOwner") ? &exempt->owners : &exempt->slots;
    bool good = item->values_num > 0;
    for (int i = 0; good && i < item->values_num; i++) {
        const oconfig_value_t *value = &item->values[i];
        if (patterns->count == MAX_PATTERNS)
            return option_error(item, "expects at most %d names or globs", MAX_PATTERNS);
        good = value->type == OCONFIG_TYPE_STRING && value->value.string[0] &&
               !strpbrk(value->value.string, " ,") &&
               TEXT_COPY(patterns->at[patterns->count], value->value.string);
        patterns->count += good;
    }
    return good || option_error(item,
                                "expects names or globs of up to %zu characters, each in "
                                "quotes of its own",
                                sizeof patterns->at[0] - 1);
}

static bool read_action_option(struct action *action, const oconfig_item_t *item) {
    if (option_is(item, "On") || option_is(item, "OnThreshold"))
        return read_cause(action, item);
    if (option_is(item, "Exec"))
        return read_command(&action->exec, item);
    if (option_is(item, "ExecOnClear"))
        return read_command(&action->exec_on_clear, item);
    if (option_is(item, "Timeout"))
        return read_period(item, &action->timeout_seconds);
    if (option_is(item, "After"))
        return read_after(action, item);
    if (option_is(item, "Repeat"))
        return read_period(item, &action->repeat_seconds);
    if (option_is(item, "OneAtATime"))
        return option_flag(item, &action->one_at_a_time);
    if (option_is(item, "Cooldown"))
        return option_seconds(item, &action->cooldown_seconds);
    if (option_is(item, "MaxPerHour"))
        return read_cap(item, &action->max_per_hour);
    if (is_exemption(item))
        return read_exemption(&action->exempt, item);
    return option_unknown(item, "<Action>",
                          "On, OnThreshold, Exec, ExecOnClear, Timeout, After, Repeat, OneAtATime, "
                          "Cooldown, MaxPerHour, ExemptOwner or ExemptSlot");
}

static bool read_action(struct policy *policy, const oconfig_item_t *block) {
    char name[NAME_SIZE];
    if (!option_name(block, name))
        return false;
    if (policy_find(policy, name) >= 0)
        return option_error(block, "\"%s\" is defined twice", name);
    if (policy->count == MAX_ACTIONS)
        return option_error(block, "at most %d actions can be defined", MAX_ACTIONS);
    struct action *action = &policy->actions[policy->count++];
    *action = (struct action){.threshold = VALUE_COUNT, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    TEXT_COPY(action->name, name);
    bool good = true;
    for (int i = 0; i < block->children_num; i++)
        good &= read_action_option(action, &block->children[i]);
    if (good && !action->alert[0] && !action_follows_threshold(action))
        return option_error(block, "\"%s\" expects On or OnThreshold", name);
    return good && (action->exec.words[0] || option_error(block, "\"%s\" expects Exec", name));
}

/* Were the last one to win, a file that says true could act for real. */
static bool read_dry_run(struct policy *policy, const oconfig_item_t *item) {
    bool dry_run;
    if (!option_flag(item, &dry_run))
        return false;
    if (policy->dry_run_set && policy->dry_run != dry_run)
        return option_error(item, "is true in one place and false in another, and holds for every "
                                  "action: keep one policy file, or make them agree");
    policy->dry_run = dry_run;
    policy->dry_run_set = true;
    return true;
}

static bool read_option(struct policy *policy, const oconfig_item_t *item) {
    if (option_is(item, "Action"))
        return read_action(policy, item);
    if (option_is(item, "DryRun"))
        return read_dry_run(policy, item);
    if (option_is(item, "MaxPerHour"))
        return read_cap(item, &policy->max_per_hour);
    if (is_exemption(item))
        return read_exemption(&policy->exempt, item);
    return option_unknown(item, "<Plugin notify_slotmem>",
                          "<Action>, DryRun, MaxPerHour, ExemptOwner or ExemptSlot");
}

static bool misfit(const struct action *action, const char *option, const char *expected) {
    log_line(LOG_ERR, "option %s in action \"%s\": expects %s", option, action->name, expected);
    return false;
}

static bool find_leaders(struct policy *policy) {
    for (size_t i = 0; i < policy->count; i++) {
        struct action *action = &policy->actions[i];
        char expected[128];
        TEXT_FORMAT(expected, "the name of another <Action>, not \"%s\"", action->after);
        if (action->after[0] && (action->leader = policy_find(policy, action->after)) < 0)
            return misfit(action, "After", expected);
    }
    for (size_t i = 0; i < policy->count; i++) {
        const struct action *first = &policy->actions[i];
        for (size_t steps = 0; first->after[0]; first = &policy->actions[first->leader])
            if (++steps > policy->count)
                return misfit(first, "After", "a chain with a first action, not a circle");
    }
    return true;
}

/* An option that would be silently ignored is an error. */
static bool check_node_action(const struct policy *policy, const struct action *action) {
    static const char FOR_JOBS[] = "an alert about jobs, and this one is about the node";
    if (action->after[0] && action_is_for_jobs(policy, &policy->actions[action->leader]))
        return misfit(action, "After", "an action for the node, as this one is");
    if (action->exempt.owners.count || action->exempt.slots.count)
        return misfit(action, action->exempt.owners.count ? "ExemptOwner" : "ExemptSlot", FOR_JOBS);
    return !action->one_at_a_time || misfit(action, "OneAtATime", FOR_JOBS);
}

bool notifier_configure(struct policy *policy, const oconfig_item_t *block) {
    bool good = true;
    for (int i = 0; i < block->children_num; i++)
        good &= read_option(policy, &block->children[i]);
    return good;
}

bool notifier_link(struct policy *policy, const struct alert_rules *rules) {
    char names[400] = "";
    for (size_t i = 0; i < rules->count; i++)
        TEXT_APPEND(names, "%s\"%s\"", i ? ", " : "", rules->at[i].name);
    policy->rules = rules;
    for (size_t i = 0; i < policy->count; i++) {
        struct action *action = &policy->actions[i];
        if (action_follows_threshold(action) ||
            (action->rule = alert_find(rules, action->alert)) >= 0)
            continue;
        log_line(LOG_ERR,
                 "option On in action \"%s\": expects the name of an <Alert> that <Plugin slotmem> "
                 "has defined (%s), not \"%s\"",
                 action->name, names[0] ? names : "there is none", action->alert);
        return false;
    }
    if (!find_leaders(policy))
        return false;
    for (size_t i = 0; i < policy->count; i++)
        if (!action_is_for_jobs(policy, &policy->actions[i]) &&
            !check_node_action(policy, &policy->actions[i]))
            return false;
    return true;
}
