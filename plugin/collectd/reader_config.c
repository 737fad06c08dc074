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

static bool read_condition(const oconfig_item_t *item, void *out) {
    struct alert_rule *rule = out;
    if (rule->count == MAX_CONDITIONS)
        return option_error(item, "an alert takes at most %d conditions", MAX_CONDITIONS);
    if (item->values_num < 2)
        return option_error(item, "expects a value and a bound, as in \"slot_ratio-used\" 1.0");
    struct condition *condition = &rule->at[rule->count++];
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

static bool read_alert(const oconfig_item_t *block, void *out) {
    struct alert_rules *rules = out;
    struct alert_rule rule = {.clear_for_seconds = NAN};
    if (!option_name(block, rule.name))
        return false;
    if (alert_find(rules, rule.name) >= 0)
        return option_error(block, "\"%s\" is defined twice", rule.name);
    if (rules->count == MAX_ALERTS)
        return option_error(block, "at most %d alerts can be defined", MAX_ALERTS);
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
    rules->at[rules->count++] = rule;
    return true;
}

bool reader_configure(struct reader_config *config, const oconfig_item_t *block) {
    const struct block_option options[] = {
        {"<Alert>", read_alert, &config->rules},
        {"Reserve", option_size, &config->options.reserve},
        {"SmallestRequest", option_size, &config->options.smallest_request},
        {"RunDir", option_dir, config->run_dir},
        {"StateDir", option_dir, config->state_dir},
        {0},
    };
    return options_read(block, "<Plugin slotmem>", options);
}
