#include "collectd/glue.h"

void log_line(int level, const char *format, ...) {
    char line[900];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    plugin_log(level, "%s: %s", PLUGIN_NAME, line);
}

bool glue_register_types(void) {
    for (const struct type_info *type = TYPES; type->name; type++) {
        data_source_t source = {"value", type->counter ? DS_TYPE_DERIVE : DS_TYPE_GAUGE,
                                type->may_be_negative ? NAN : 0, NAN};
        data_set_t set = {.ds_num = 1, .ds = &source};
        TEXT_COPY(set.type, type->name);
        const data_set_t *known = plugin_get_ds(type->name);
        if (known ? known->ds_num == 1 && known->ds[0].type == source.type
                  : plugin_register_data_set(&set) == 0)
            continue;
        log_line(LOG_ERR, "a TypesDB file defines \"%s\" in another way than slotmem.db",
                 type->name);
        return false;
    }
    return true;
}

bool glue_is_test_run(void) {
    const char *threads = global_option_get("ReadThreads");
    return threads && text_equal(threads, "-1");
}

void glue_send(const char *instance, const char *type, const char *name, value_t value,
               cdtime_t time) {
    value_list_t list = {.values = &value, .values_len = 1, .time = time, .plugin = "slotmem"};
    strncpy(list.plugin_instance, instance, sizeof list.plugin_instance - 1);
    strncpy(list.type, type, sizeof list.type - 1);
    strncpy(list.type_instance, name, sizeof list.type_instance - 1);
    plugin_dispatch_values(&list);
}
