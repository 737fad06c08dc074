/* collectd parses its config into a tree, and slotmem reads that. Here a line is an option, with
 * tabs between its words. Options after an Alert are inside it, up to an empty line. */
#include "base/text.h"
#include "collectd/reader.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_OPTIONS = 64, MAX_WORDS = 4 };

static oconfig_value_t value_from(char *word) {
    char *end;
    double number = strtod(word, &end);
    if (end != word && !*end && !isnan(number))
        return (oconfig_value_t){.value.number = number, .type = OCONFIG_TYPE_NUMBER};
    if (text_equal(word, "true"))
        return (oconfig_value_t){.value.boolean = 1, .type = OCONFIG_TYPE_BOOLEAN};
    return (oconfig_value_t){.value.string = word, .type = OCONFIG_TYPE_STRING};
}

TARGET(options) {
    oconfig_value_t values[MAX_OPTIONS][MAX_WORDS];
    oconfig_item_t outer[MAX_OPTIONS];
    oconfig_item_t inner[MAX_OPTIONS];
    oconfig_item_t plugin = {.key = "Plugin", .children = outer};
    oconfig_item_t *parent = &plugin;
    char *line;
    for (int i = 0; i < MAX_OPTIONS && (line = text_split(&text, '\n')); i++) {
        if (!*line) {
            parent = &plugin;
            continue;
        }
        oconfig_item_t *item = &parent->children[parent->children_num++];
        *item = (oconfig_item_t){text_split(&line, '\t'), values[i], .children = &inner[i]};
        for (char *word; item->values_num < MAX_WORDS && (word = text_split(&line, '\t'));)
            item->values[item->values_num++] = value_from(word);
        if (parent == &plugin && option_is(item, "Alert"))
            parent = item;
    }
    struct reader_config config = {0};
    reader_set_defaults(&config);
    bool good = reader_configure(&config, &plugin);
    VEC_FREE(&config.definitions);
    if (!good)
        return false;
    for (size_t i = 0; i < config.rules.count; i++) {
        const struct alert_rule *rule = &config.rules.at[i];
        REQUIRE_LABEL(rule->name);
        REQUIRE(rule->count && rule->for_seconds >= 0 && rule->clear_for_seconds >= 0);
        for (size_t j = 0; j < rule->count; j++)
            REQUIRE(rule->at[j].value < VALUE_COUNT && isfinite(rule->at[j].bound.number));
    }
    return config.rules.count;
}
