#include "collectd/reader.h"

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

static bool read_condition(struct alert_rule *rule, const oconfig_item_t *item) {
    if (rule->count == MAX_CONDITIONS)
        return option_error(item, "an alert takes at most %d conditions", MAX_CONDITIONS);
    if (item->values_num < 2)
        return option_error(item, "expects a value and a bound, as in \"slot_ratio-used\" 1.0");
    struct condition *condition = &rule->conditions[rule->count++];
    condition->above = option_is(item, "Above");
    if (!option_value(item, 0, &condition->value) ||
        !option_amount(item, 1, VALUES[condition->value].unit, &condition->bound))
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

static bool read_alert_option(struct alert_rule *rule, const oconfig_item_t *item) {
    if (option_is(item, "Above") || option_is(item, "Below"))
        return read_condition(rule, item);
    if (option_is(item, "For"))
        return option_seconds(item, &rule->for_seconds);
    if (option_is(item, "ClearFor"))
        return option_seconds(item, &rule->clear_for_seconds);
    return option_unknown(item, "<Alert>", "Above, Below, For or ClearFor");
}

static bool read_alert(struct alert_rules *rules, const oconfig_item_t *block) {
    struct alert_rule rule = {.clear_for_seconds = NAN};
    if (!option_name(block, rule.name))
        return false;
    if (alert_find(rules, rule.name) >= 0)
        return option_error(block, "\"%s\" is defined twice", rule.name);
    if (rules->count == MAX_ALERTS)
        return option_error(block, "at most %d alerts can be defined", MAX_ALERTS);
    bool good = true;
    for (int i = 0; i < block->children_num; i++)
        good &= read_alert_option(&rule, &block->children[i]);
    if (good && !rule.count)
        return option_error(block, "\"%s\" expects at least one Above or Below", rule.name);
    if (isnan(rule.clear_for_seconds))
        rule.clear_for_seconds = rule.for_seconds;
    if (good)
        rules->at[rules->count++] = rule;
    return good;
}

static bool read_option(struct reader_config *config, const oconfig_item_t *item) {
    if (option_is(item, "Alert"))
        return read_alert(&config->rules, item);
    if (option_is(item, "Reserve"))
        return option_size(item, &config->options.reserve);
    if (option_is(item, "SmallestRequest"))
        return option_size(item, &config->options.smallest_request);
    if (option_is(item, "RunDir"))
        return option_dir(item, config->run_dir, sizeof config->run_dir);
    if (option_is(item, "StateDir"))
        return option_dir(item, config->state_dir, sizeof config->state_dir);
    return option_unknown(item, "<Plugin slotmem>",
                          "<Alert>, Reserve, SmallestRequest, RunDir or StateDir");
}

bool reader_configure(struct reader_config *config, const oconfig_item_t *block) {
    bool good = true;
    for (int i = 0; i < block->children_num; i++)
        good &= read_option(config, &block->children[i]);
    return good;
}
