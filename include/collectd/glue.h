/* What the two plugins share. Only plugin/collectd/ includes collectd's headers. */
#pragma once

#include "account/subject.h"

#include <collectd/core/daemon/collectd.h>

#include <collectd/core/daemon/configfile.h>
#include <collectd/core/daemon/plugin.h>

#define EXPORTED __attribute__((visibility("default")))

/* Each plugin defines this name, which goes before its log lines. */
extern const char PLUGIN_NAME[];

// NOLINTNEXTLINE(readability-redundant-declaration): it adds the visibility
EXPORTED void module_register(void);

/* Registers the types that no TypesDB has. Fails, and logs, if a TypesDB defines one differently.
 */
bool glue_register_types(void);

/* True under `collectd -T`, which must change nothing. */
bool glue_is_test_run(void);

/* Sends HOST/slotmem-INSTANCE/TYPE-NAME. */
void glue_send(const char *instance, const char *type, const char *name, value_t value,
               cdtime_t time);

/* The option readers return false after logging the option's name and what it expects. */
bool option_is(const oconfig_item_t *item, const char *key);
bool option_error(const oconfig_item_t *item, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool option_unknown(const oconfig_item_t *item, const char *where, const char *known);
bool option_flag(const oconfig_item_t *item, bool *out);
bool option_name(const oconfig_item_t *item, char out[NAME_SIZE]);
bool option_dir(const oconfig_item_t *item, char *out, size_t size);
bool option_seconds(const oconfig_item_t *item, double *out);
bool option_size(const oconfig_item_t *item, struct amount *out);

/* These read one argument, and leave counting them to the caller. */
bool option_amount(const oconfig_item_t *item, int index, enum unit unit, struct amount *out);
bool option_value(const oconfig_item_t *item, int index, enum value *out);
