#include "collectd/glue.h"

void log_line(int level, const char *format, ...) {
    char line[900];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    plugin_log(level, "%s: %s", PLUGIN_NAME, line);
}

static VEC(const char *) unusable_types;

void glue_register_types(void) {
    for (const struct type_info *type = TYPES; type->name; type++) {
        data_source_t source = {"value", type->counter ? DS_TYPE_DERIVE : DS_TYPE_GAUGE,
                                type->may_be_negative ? NAN : 0, NAN};
        data_set_t set = {.ds_num = 1, .ds = &source};
        TEXT_COPY(set.type, type->name);
        const data_set_t *known = plugin_get_ds(type->name);
        if (known ? known->ds_num == 1 && known->ds[0].type == source.type
                  : plugin_register_data_set(&set) == 0)
            continue;
        log_line(LOG_ERR,
                 "a TypesDB file defines \"%s\" in another way than slotmem.db, so values of "
                 "that type are not sent",
                 type->name);
        VEC_ADD(&unusable_types, type->name);
    }
}

void glue_log_overrides(const definitions *all) {
    VEC_EACH (each, all) {
        const struct definition *winner = definitions_winner(all, each->kind, each->name);
        /* Every policy has a DryRun of its own, and those do not compete. */
        bool rivals = winner != each && !(winner->policy[0] && text_equal(each->name, "DryRun"));
        if (each->policy[0] && rivals)
            log_line(LOG_NOTICE, "%s \"%s\" of policy %s gives way to %s%s",
                     DEFINED_NAMES[each->kind], each->name, each->policy,
                     winner->policy[0] ? "that of policy " : "the site's own", winner->policy);
    }
}

bool glue_is_test_run(void) {
    const char *threads = global_option_get("ReadThreads");
    return threads && text_equal(threads, "-1");
}

bool glue_asks_for_check(const oconfig_item_t *block) {
    return glue_is_test_run() && text_equal(option_text(block, 1).text, "check");
}

void glue_send(const char *instance, const char *type, const char *name, value_t value,
               cdtime_t time) {
    if (VEC_FIND(unusable, &unusable_types, text_equal(*unusable, type)))
        return;
    value_list_t list = {.values = &value, .values_len = 1, .time = time, .plugin = "slotmem"};
    strncpy(list.plugin_instance, instance, sizeof list.plugin_instance - 1);
    strncpy(list.type, type, sizeof list.type - 1);
    strncpy(list.type_instance, name, sizeof list.type_instance - 1);
    plugin_dispatch_values(&list);
}
