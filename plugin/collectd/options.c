#include "base/system.h"
#include "collectd/glue.h"

struct argument {
    char text[256];
};

/* Returns an argument as text, whether it was quoted or not. It is empty if it is missing. */
static struct argument argument_of(const oconfig_item_t *item, int index) {
    struct argument out = {""};
    const oconfig_value_t *value = index < item->values_num ? &item->values[index] : NULL;
    if (value && value->type == OCONFIG_TYPE_STRING)
        text_line(out.text, sizeof out.text, value->value.string);
    else if (value && value->type == OCONFIG_TYPE_NUMBER)
        TEXT_FORMAT(out.text, "%.15g", value->value.number);
    else if (value)
        TEXT_COPY(out.text, value->value.boolean ? "true" : "false");
    return out;
}

/* Joins the remaining arguments, since `For 10 m` arrives as two. */
static struct argument arguments_from(const oconfig_item_t *item, int index) {
    struct argument out = argument_of(item, index);
    while (++index < item->values_num)
        TEXT_APPEND(out.text, " %s", argument_of(item, index).text);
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

bool option_unknown(const oconfig_item_t *item, const char *where, const char *known) {
    log_line(LOG_ERR, "unknown option %s in %s: expected %s", item->key, where, known);
    return false;
}

bool option_flag(const oconfig_item_t *item, bool *out) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on"};
    struct argument got = arguments_from(item, 0);
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (strcasecmp(got.text, WORDS[i]) == 0) {
            *out = i % 2;
            return true;
        }
    return expected(item, "true or false", got.text);
}

bool option_name(const oconfig_item_t *item, char out[NAME_SIZE]) {
    struct argument got = arguments_from(item, 0);
    text_label(out, NAME_SIZE, got.text);
    return (out[0] && text_equal(out, got.text)) ||
           expected(item, "a name of up to 47 letters, digits, '-', '_' or '.'", got.text);
}

bool option_dir(const oconfig_item_t *item, char *out, size_t size) {
    struct argument got = arguments_from(item, 0);
    return (item->values_num == 1 && got.text[0] == '/' &&
            text_format(out, size, "%s", got.text)) ||
           expected(item, "one absolute path of up to 200 characters", got.text);
}

bool option_amount(const oconfig_item_t *item, int index, enum unit unit, struct amount *out) {
    if (index == item->values_num - 1 && item->values[index].type == OCONFIG_TYPE_NUMBER) {
        *out = (struct amount){.number = item->values[index].value.number};
        if (isfinite(out->number))
            return true;
    }
    struct argument got = arguments_from(item, index);
    return amount_parse(got.text, unit, out) || expected(item, amount_expected(unit), got.text);
}

bool option_seconds(const oconfig_item_t *item, double *out) {
    struct amount amount;
    if (!option_amount(item, 0, UNIT_SECONDS, &amount))
        return false;
    *out = amount.number;
    return (*out >= 0 && *out <= 366 * 86400) ||
           expected(item, "a time from 0 to a year", arguments_from(item, 0).text);
}

bool option_size(const oconfig_item_t *item, struct amount *out) {
    if (!option_amount(item, 0, UNIT_BYTES, out))
        return false;
    /* In HTCondor a bare number is MiB, and here it is bytes. */
    bool sensible = out->is_share ? out->number >= 0 && out->number <= 1
                                  : out->number == 0 || out->number >= MIB;
    return sensible || expected(item, "0, a size of at least \"1M\", or a share up to \"100%\"",
                                arguments_from(item, 0).text);
}

bool option_value(const oconfig_item_t *item, int index, enum value *out) {
    struct argument got = argument_of(item, index);
    *out = value_find(got.text);
    if (*out != VALUE_COUNT)
        return true;
    char suggestion[256];
    value_suggest(got.text, suggestion, sizeof suggestion);
    return expected(item, suggestion, got.text);
}
