#include "base/log.h"
#include "base/text.h"
#include "collectd/notifier.h"

static const double DEFAULT_TIMEOUT_SECONDS = 60;

static bool read_command(struct command *command, const oconfig_item_t *item) {
    if (command->words[0])
        return option_error(item, "is given twice in one <Action>");
    if (item->values_num < 1 || item->values_num > MOST_ARGUMENTS + 1 ||
        item->values[0].type != OCONFIG_TYPE_STRING)
        return option_error(item, "expects a script's path in quotes, and up to %d arguments",
                            MOST_ARGUMENTS);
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

static bool read_action_option(struct action *action, const oconfig_item_t *item) {
    if (option_is(item, "On") || option_is(item, "OnThreshold"))
        return read_cause(action, item);
    if (option_is(item, "Exec"))
        return read_command(&action->exec, item);
    if (option_is(item, "ExecOnClear"))
        return read_command(&action->exec_on_clear, item);
    if (option_is(item, "Timeout"))
        return option_seconds(item, &action->timeout_seconds) &&
               (action->timeout_seconds > 0 || option_error(item, "expects a time above 0"));
    return option_unknown(item, "<Action>", "On, OnThreshold, Exec, ExecOnClear or Timeout");
}

static bool read_action(struct policy *policy, const oconfig_item_t *block) {
    char name[NAME_SIZE];
    if (!option_name(block, name))
        return false;
    if (policy_find(policy, name) >= 0)
        return option_error(block, "\"%s\" is defined twice", name);
    if (policy->count == MOST_ACTIONS)
        return option_error(block, "at most %d actions can be defined", MOST_ACTIONS);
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

static bool read_option(struct policy *policy, const oconfig_item_t *item) {
    if (option_is(item, "Action"))
        return read_action(policy, item);
    if (option_is(item, "DryRun"))
        return option_flag(item, &policy->dry_run);
    return option_unknown(item, "<Plugin notify_slotmem>", "<Action> or DryRun");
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
    return true;
}
