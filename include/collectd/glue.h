/* What the two plugins share. Only plugin/collectd/ includes collectd's headers. */
#pragma once

#include "account/subject.h"
#include "base/system.h"

#include <collectd/core/daemon/collectd.h>

#include <collectd/core/daemon/configfile.h>
#include <collectd/core/daemon/plugin.h>

#define EXPORTED __attribute__((visibility("default")))

enum { DIR_OPTION_SIZE = 201 };

/* Each plugin defines this name, which goes before its log lines. */
extern const char PLUGIN_NAME[];

// NOLINTNEXTLINE(readability-redundant-declaration): it adds the visibility
EXPORTED void module_register(void);

/* Registers the types that no TypesDB has. Logs and fails if a TypesDB has one that differs. */
bool glue_register_types(void);

/* True under `collectd -T`, which must change nothing. */
bool glue_is_test_run(void);

/* Sends HOST/slotmem-INSTANCE/TYPE-NAME. */
void glue_send(const char *instance, const char *type, const char *name, value_t value,
               cdtime_t time);

/* A row in the table of a block's options. A reader returns false after it has logged the option's
 * name and what it expects. */
struct block_option {
    const char *name; /* An inner block is written "<Name>". NULL ends a table. */
    bool (*read)(const oconfig_item_t *item, void *out);
    void *out;
};

/* Reads on after a mistake, so that every one is logged. `where` names the block. */
bool options_read(const oconfig_item_t *block, const char *where, const struct block_option *table);

bool option_is(const oconfig_item_t *item, const char *key);
bool option_error(const oconfig_item_t *item, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool option_flag(const oconfig_item_t *item, void *flag);
bool option_name(const oconfig_item_t *item, char out[NAME_SIZE]);
bool option_dir(const oconfig_item_t *item, void *path); /* It has DIR_OPTION_SIZE bytes. */
bool option_seconds(const oconfig_item_t *item, void *seconds);
bool option_size(const oconfig_item_t *item, void *amount);

/* These read one argument, and leave counting them to the caller. */
struct formatted option_text(const oconfig_item_t *item, int index);
bool option_amount(const oconfig_item_t *item, int index, enum unit unit, struct amount *out);
bool option_value(const oconfig_item_t *item, int index, enum value *out);
