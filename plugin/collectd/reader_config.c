#include "collectd/reader.h"

#include "store/json.h"

enum { MAX_LEND_FACTOR = 16 };

struct block {
    struct origin origin;
    struct alert_rules *rules;
};

/* collectd drops an unquoted '%', and in HTCondor a bare number is MiB. Taken as it stands, `90%`
 * would be 90 bytes, which every job is above. */
static bool lacks_its_unit(const struct condition *condition, const oconfig_item_t *item) {
    double size = fabs(condition->bound.number);
    if (item->values_num != 2 || item->values[1].type != OCONFIG_TYPE_NUMBER)
        return false;
    if (VALUES[condition->value].unit == UNIT_RATIO)
        return condition->value == SLOT_USED_RATIO ? size >= 10 : size > 1;
    return VALUES[condition->value].unit == UNIT_BYTES && size > 1 && size < MIB;
}

static bool read_named_bound(const oconfig_item_t *item, struct condition *condition) {
    enum unit unit = VALUES[condition->value].unit;
    condition->setting = setting_named(option_text(item, 1).text);
    if (item->values_num == 2 && condition->setting &&
        CONFIG_SETTINGS[condition->setting].unit == unit)
        return true;
    char fitting[128] = "";
    for (enum config_setting setting = SETTING_NONE + 1; setting < SETTING_COUNT; setting++)
        if (CONFIG_SETTINGS[setting].unit == unit)
            TEXT_APPEND(fitting, ", or \"$%s\"", CONFIG_SETTINGS[setting].name);
    return option_error(item, "expects %s%s, not \"%s\"", amount_expected(unit), fitting,
                        option_text(item, 1).text);
}

static bool read_condition(const oconfig_item_t *item, void *out) {
    struct alert_rule *rule = out;
    if (rule->count == MAX_CONDITIONS)
        return option_error(item, "an alert takes at most %d conditions", MAX_CONDITIONS);
    if (item->values_num < 2)
        return option_error(item, "expects a value and a bound, as in \"slot_ratio-used\" 1.0");
    struct condition *condition = &rule->at[rule->count++];
    condition->above = option_is(item, "Above");
    if (!option_value(item, 0, &condition->value))
        return false;
    if (option_text(item, 1).text[0] == '$')
        return read_named_bound(item, condition);
    if (!option_amount(item, 1, VALUES[condition->value].unit, &condition->bound))
        return false;
    if (lacks_its_unit(condition, item))
        return option_error(
            item,
            "a bare %g would be %s: put a share or size in quotes, as in \"90%%\" or \"200M\"",
            condition->bound.number,
            VALUES[condition->value].unit == UNIT_BYTES ? "bytes" : "a ratio far above 1");
    return condition->bound.number >= 0 || condition->value == NODE_HEADROOM ||
           option_error(item, "expects a bound of at least 0 for %s",
                        value_name(condition->value).text);
}

static bool read_alert(const oconfig_item_t *block, void *out) {
    const struct block *outer = out;
    struct alert_rule rule = {.clear_for_seconds = NAN};
    if (!origin_read_name(&outer->origin, block, DEFINED_ALERT, MAX_ALERTS, rule.name))
        return false;
    const struct block_option options[] = {
        {"Above", read_condition, &rule},
        {"Below", read_condition, &rule},
        {"For", option_seconds, &rule.for_seconds},
        {"ClearFor", option_seconds, &rule.clear_for_seconds},
        {0},
    };
    if (!options_read(block, "<Alert>", options))
        return false;
    if (!rule.count)
        return option_error(block, "\"%s\" expects at least one Above or Below", rule.name);
    if (isnan(rule.clear_for_seconds))
        rule.clear_for_seconds = rule.for_seconds;
    struct alert_rules *rules = outer->rules;
    int earlier = alert_find(rules, rule.name);
    if (definitions_add(outer->origin.all, DEFINED_ALERT, rule.name, outer->origin.policy,
                        alert_is_for_jobs(&rule)))
        rules->at[earlier < 0 ? rules->count++ : (size_t)earlier] = rule;
    return true;
}

static bool read_factor(const oconfig_item_t *item, void *out) {
    struct amount *factor = out;
    return option_amount(item, 0, UNIT_NUMBER, factor) &&
           ((factor->number >= 1 && factor->number <= MAX_LEND_FACTOR) ||
            option_error(item, "expects a number from 1 to %d, not %g", MAX_LEND_FACTOR,
                         factor->number));
}

void reader_set_defaults(struct reader_config *config) {
    config->options = SAMPLER_DEFAULTS;
    config->settings[SETTING_RESERVE] = SAMPLER_DEFAULTS.reserve;
    config->settings[SETTING_MIN_RUN_TIME].number = 600;
    config->settings[SETTING_MIN_HEADROOM].number = 200 * MIB;
    config->settings[SETTING_LEND_FACTOR].number = 2;
    config->settings[SETTING_WARM_UP_TIME].number = DEFAULT_WARM_UP_SECONDS;
    config->settings[SETTING_PROMOTE_DELAY].number = DEFAULT_PROMOTE_SECONDS;
    TEXT_COPY(config->run_dir, RUN_DIR);
    TEXT_COPY(config->state_dir, STATE_DIR);
}

bool reader_configure(struct reader_config *config, const oconfig_item_t *block) {
    struct block this = {{.all = &config->definitions}, &config->rules};
    struct origin *origin = &this.origin;
    struct amount *settings = config->settings;
    const struct block_option options[] = {
        {"<Alert>", read_alert, &this},
        SETTING_OPTION(origin, "Reserve", option_size, &settings[SETTING_RESERVE]),
        SETTING_OPTION(origin, "MinRunTime", option_seconds,
                       &settings[SETTING_MIN_RUN_TIME].number),
        SETTING_OPTION(origin, "MinHeadroom", option_size, &settings[SETTING_MIN_HEADROOM]),
        SETTING_OPTION(origin, "LendFactor", read_factor, &settings[SETTING_LEND_FACTOR]),
        SETTING_OPTION(origin, "WarmUpTime", option_seconds,
                       &settings[SETTING_WARM_UP_TIME].number),
        SETTING_OPTION(origin, "PromoteDelay", option_seconds,
                       &settings[SETTING_PROMOTE_DELAY].number),
        SETTING_OPTION(origin, "SmallestRequest", option_size, &config->options.smallest_request),
        SETTING_OPTION(origin, "RunDir", option_dir, config->run_dir),
        SETTING_OPTION(origin, "StateDir", option_dir, config->state_dir),
        POLICY_OPTION,
        {0},
    };
    if (!origin_read(origin, block) || !options_read(block, "<Plugin slotmem>", options))
        return false;
    config->options.reserve = settings[SETTING_RESERVE];
    VEC_EACH (rule, &config->rules)
        VEC_EACH (condition, rule)
            if (condition->setting)
                condition->bound = settings[condition->setting];
    return true;
}
