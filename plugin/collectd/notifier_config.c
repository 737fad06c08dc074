#include "collectd/notifier.h"

enum { MAX_PER_HOUR = 1000 };

static const double DEFAULT_TIMEOUT_SECONDS = 60;

/* One <Plugin notify_slotmem> block, while it is read. */
struct block {
    struct origin origin;
    struct policy *policy;
    bool dry, live; /* It says DryRun true, or false. */
    bool has_actions, sets_refuse_jobs, sets_lend, sets_overcommit;
    bool owns[MAX_ACTIONS]; /* Which of the actions in force are from this block. */
};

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
    return true;
}

static bool read_alerts(const oconfig_item_t *item, struct action *action) {
    if (item->values_num < 1 || item->values_num > MAX_CAUSES)
        return option_error(item, "expects the names of 1 to %d alerts", MAX_CAUSES);
    for (int i = 0; i < item->values_num; i++) {
        char name[NAME_SIZE];
        if (!option_name(&(oconfig_item_t){item->key, item->values + i, .values_num = 1}, name))
            return false;
        if (action_find_cause(action, name) >= 0)
            return option_error(item, "names \"%s\" twice", name);
        TEXT_COPY(action->on.at[action->on.count].name, name);
        action->on.count++;
    }
    return true;
}

static bool read_cause(const oconfig_item_t *item, void *out) {
    struct action *action = out;
    if (action->on.count)
        return option_error(item, "an <Action> expects just one On or OnThreshold");
    if (option_is(item, "On"))
        return read_alerts(item, action);
    if (item->values_num != 1)
        return option_error(item, "expects one value's name, such as \"slot_ratio-used\"");
    if (!option_value(item, 0, &action->threshold))
        return false;
    struct cause *cause = &action->on.at[action->on.count++];
    TEXT_COPY(cause->name, value_name(action->threshold).text);
    return !value_is_counter(action->threshold) ||
           option_error(item, "expects a gauge, and %s is a counter", cause->name);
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

static bool read_action_options(const oconfig_item_t *block, struct action *action) {
    const char *name = action->name;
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
           (action->on.count || option_error(block, "\"%s\" expects On or OnThreshold", name)) &&
           (action->exec[0] || option_error(block, "\"%s\" expects Exec", name));
}

static void free_commands(struct action *action) {
    for (size_t i = 0; i < COUNT_OF(action->exec); i++) {
        free(action->exec[i]);
        free(action->exec_on_clear[i]);
    }
}

static bool read_action(const oconfig_item_t *item, void *out) {
    struct block *block = out;
    struct policy *policy = block->policy;
    struct action action = {.threshold = VALUE_COUNT, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    TEXT_COPY(action.policy, block->origin.policy);
    block->has_actions = true;
    bool good = origin_read_name(&block->origin, item, DEFINED_ACTION, MAX_ACTIONS, action.name) &&
                read_action_options(item, &action);
    if (!good ||
        !definitions_add(&policy->definitions, DEFINED_ACTION, action.name, action.policy, false)) {
        free_commands(&action);
        return good;
    }
    const struct action *earlier = policy_find(policy, action.name);
    size_t place = earlier ? (size_t)(earlier - policy->at) : policy->count++;
    free_commands(&policy->at[place]);
    policy->at[place] = action;
    block->owns[place] = true;
    return true;
}

static bool read_refuse_jobs(const oconfig_item_t *item, void *out) {
    struct block *block = out;
    block->sets_refuse_jobs = true;
    return option_flag(item, &block->policy->refuse_jobs.on);
}

static bool read_lend(const oconfig_item_t *item, void *out) {
    struct block *block = out;
    block->sets_lend = true;
    return option_flag(item, &block->policy->lend.on);
}

static bool read_overcommit(const oconfig_item_t *item, void *out) {
    struct block *block = out;
    block->sets_overcommit = true;
    return option_flag(item, &block->policy->overcommit.on);
}

static bool read_dry_run(const oconfig_item_t *item, void *out) {
    struct block *block = out;
    bool dry;
    if (!option_flag(item, &dry))
        return false;
    *(dry ? &block->dry : &block->live) = true;
    return true;
}

/* DryRun holds for the actions in its own block, so that each policy is live or not by itself. In a
 * site's block with no action it is meant for all, and the site's other blocks must agree. There it
 * can make every policy a dry run, but none live: what `setup` calls a dry run must be one. */
static bool apply_dry_run(const struct block *block) {
    struct policy *policy = block->policy;
    bool by_site = !block->origin.policy[0];
    bool for_all = by_site && !block->has_actions && (block->dry || block->live);
    if (by_site ? for_all && block->dry : block->live)
        definitions_add(&policy->definitions, DEFINED_SETTING, "DryRun", block->origin.policy,
                        false);
    policy->site_says_for_all |= for_all;
    policy->site_dry |= by_site && block->dry;
    policy->site_live |= by_site && block->live;
    policy->dry_run |= block->dry;
    bool all_dry = policy->site_says_for_all && policy->site_dry;
    for (size_t i = 0; i < policy->count; i++)
        policy->at[i].live = !all_dry && (block->owns[i] ? block->live : policy->at[i].live);
    policy->refuse_jobs.live =
        !all_dry && (block->sets_refuse_jobs ? block->live : policy->refuse_jobs.live);
    policy->lend.live = !all_dry && (block->sets_lend ? block->live : policy->lend.live);
    policy->overcommit.live =
        !all_dry && (block->sets_overcommit ? block->live : policy->overcommit.live);
    if (!(block->dry && block->live) && !(all_dry && policy->site_live))
        return true;
    log_line(LOG_ERR, "option DryRun: is true in one place and false in another: make them agree, "
                      "or give it once in each block, beside the actions that it is for");
    return false;
}

bool notifier_configure(struct policy *policy, const oconfig_item_t *block) {
    struct block this = {{.all = &policy->definitions}, .policy = policy};
    const struct block_option options[] = {
        {"<Action>", read_action, &this},
        {"DryRun", read_dry_run, &this},
        SETTING_OPTION(&this.origin, "RefuseJobs", read_refuse_jobs, &this),
        SETTING_OPTION(&this.origin, "Lend", read_lend, &this),
        SETTING_OPTION(&this.origin, "Overcommit", read_overcommit, &this),
        SETTING_OPTION(&this.origin, "MaxPerHour", read_cap, &policy->max_per_hour),
        {"ExemptOwner", read_globs, policy->exempt.owners},
        {"ExemptSlot", read_globs, policy->exempt.slots},
        POLICY_OPTION,
        {0},
    };
    return origin_read(&this.origin, block) &&
           options_read(block, "<Plugin notify_slotmem>", options) && apply_dry_run(&this);
}
