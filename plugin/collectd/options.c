#include "collectd/glue.h"

enum { SHOWN_SIZE = 256 };

/* Returns an argument as text, whether it was quoted or not. It is empty if it is missing. */
struct formatted option_text(const oconfig_item_t *item, int index) {
    struct formatted out = {""};
    const oconfig_value_t *value = index < item->values_num ? &item->values[index] : NULL;
    if (value && value->type == OCONFIG_TYPE_STRING)
        text_line(out.text, SHOWN_SIZE, value->value.string);
    else if (value && value->type == OCONFIG_TYPE_NUMBER)
        TEXT_FORMAT(out.text, "%.15g", value->value.number);
    else if (value)
        TEXT_COPY(out.text, value->value.boolean ? "true" : "false");
    return out;
}

/* Joins the remaining arguments, since `For 10 m` arrives as two. */
static struct formatted arguments_from(const oconfig_item_t *item, int index) {
    struct formatted out = option_text(item, index);
    while (++index < item->values_num)
        text_append(out.text, SHOWN_SIZE, " %s", option_text(item, index).text);
    return out;
}

bool option_is(const oconfig_item_t *item, const char *key) {
    return strcasecmp(item->key, key) == 0;
}

bool option_error(const oconfig_item_t *item, const char *format, ...) {
    char problem[640];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    log_line(LOG_ERR, "option %s: %s", item->key, problem);
    return false;
}

static bool expected(const oconfig_item_t *item, const char *what, const char *got) {
    return option_error(item, "expects %s, not \"%s\"", what, got);
}

static bool read_option(const oconfig_item_t *item, const char *where,
                        const struct block_option *table) {
    char known[256] = "";
    for (const struct block_option *option = table; option->name; option++) {
        if (option_is(item, option->name) || !strcasecmp(FORMAT("<%s>", item->key), option->name))
            return option->read(item, option->out);
        const char *joint = option[1].name ? ", " : " or ";
        TEXT_APPEND(known, "%s%s", known[0] ? joint : "", option->name);
    }
    log_line(LOG_ERR, "unknown option %s in %s: expected %s", item->key, where, known);
    return false;
}

bool options_read(const oconfig_item_t *block, const char *where,
                  const struct block_option *table) {
    bool good = true;
    for (int i = 0; i < block->children_num; i++)
        good &= read_option(&block->children[i], where, table);
    return good;
}

bool origin_read(struct origin *origin, const oconfig_item_t *block) {
    for (int i = 0; i < block->children_num; i++) {
        const oconfig_item_t *item = &block->children[i];
        if (!option_is(item, "Policy"))
            continue;
        if (origin->policy[0])
            return option_error(item, "is given twice in one <Plugin>");
        if (!option_name(item, origin->policy))
            return false;
    }
    return true;
}

bool origin_read_name(const struct origin *origin, const oconfig_item_t *block, enum defined kind,
                      size_t most, char name[NAME_SIZE]) {
    if (!option_name(block, name))
        return false;
    bool by_site = !origin->policy[0];
    if (by_site && definitions_find(origin->all, kind, name, ""))
        return option_error(block, "\"%s\" is defined twice", name);
    bool adds_one = by_site || !definitions_winner(origin->all, kind, name);
    return !adds_one || definitions_count(origin->all, kind, by_site) < most / 2 ||
           option_error(block, "at most %zu %ss can be defined%s", most / 2, DEFINED_NAMES[kind],
                        by_site ? "" : " by policies");
}

bool option_overridable(const oconfig_item_t *item, void *overridable) {
    const struct overridable *setting = overridable;
    return !definitions_add(setting->origin->all, DEFINED_SETTING, setting->option.name,
                            setting->origin->policy, false) ||
           setting->option.read(item, setting->option.out);
}

bool option_skip(const oconfig_item_t *item, void *unused) {
    (void)item;
    (void)unused;
    return true;
}

bool option_flag(const oconfig_item_t *item, void *flag) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on"};
    struct formatted got = arguments_from(item, 0);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strcasecmp(got.text, WORDS[i]) == 0) {
            *(bool *)flag = i % 2;
            return true;
        }
    return expected(item, "true or false", got.text);
}

bool option_name(const oconfig_item_t *item, char out[NAME_SIZE]) {
    struct formatted got = arguments_from(item, 0);
    text_label(out, NAME_SIZE, got.text);
    return (out[0] && text_equal(out, got.text)) ||
           expected(item, "a name of up to 47 letters, digits, '-', '_' or '.'", got.text);
}

bool option_dir(const oconfig_item_t *item, void *path) {
    struct formatted got = arguments_from(item, 0);
    return (item->values_num == 1 && got.text[0] == '/' &&
            text_format(path, DIR_OPTION_SIZE, "%s", got.text)) ||
           expected(item, "one absolute path of up to 200 characters", got.text);
}

bool option_amount(const oconfig_item_t *item, int index, enum unit unit, struct amount *out) {
    if (index == item->values_num - 1 && item->values[index].type == OCONFIG_TYPE_NUMBER) {
        *out = (struct amount){.number = item->values[index].value.number};
        if (isfinite(out->number))
            return true;
    }
    struct formatted got = arguments_from(item, index);
    return amount_parse(got.text, unit, out) || expected(item, amount_expected(unit), got.text);
}

bool option_seconds(const oconfig_item_t *item, void *seconds) {
    struct amount amount;
    if (!option_amount(item, 0, UNIT_SECONDS, &amount))
        return false;
    *(double *)seconds = amount.number;
    return (amount.number >= 0 && amount.number <= 366 * 86400) ||
           expected(item, "a time from 0 to a year", arguments_from(item, 0).text);
}

bool option_size(const oconfig_item_t *item, void *amount) {
    struct amount *out = amount;
    if (!option_amount(item, 0, UNIT_BYTES, out))
        return false;
    /* In HTCondor a bare number is MiB, and here it is bytes. */
    bool sensible = out->is_share ? out->number >= 0 && out->number <= 1
                                  : out->number == 0 || out->number >= MIB;
    return sensible || expected(item, "0, a size of at least \"1M\", or a share up to \"100%\"",
                                arguments_from(item, 0).text);
}

bool option_value(const oconfig_item_t *item, int index, enum value *out) {
    struct formatted got = option_text(item, index);
    *out = value_find(got.text);
    if (*out != VALUE_COUNT)
        return true;
    /* If the type before the dash is right, the message lists the values of that type. */
    char similar[256] = "";
    size_t length = strcspn(got.text, "-");
    for (enum value value = 0; value < VALUE_COUNT; value++) {
        const char *type = VALUES[value].type;
        if (strlen(type) != length || strncasecmp(type, got.text, length) != 0)
            continue;
        if (similar[0])
            TEXT_APPEND(similar, ", -%s", VALUES[value].name);
        else
            TEXT_FORMAT(similar, "one of %s", value_name(value).text);
    }
    const char *example = "a value such as \"slot_ratio-used\" or \"node_bytes-available\"";
    return expected(item, similar[0] ? similar : example, got.text);
}
