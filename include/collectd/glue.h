/* What the two plugins share. Only plugin/collectd/ includes collectd's headers. */
#pragma once

#include "account/definitions.h"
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

/* Registers the types that no TypesDB has. If a TypesDB has one that differs, as an old copy of
 * slotmem.db may, that is logged and its values are not sent. */
void glue_register_types(void);

/* Logs a line for each definition of a policy that is not in force. */
void glue_log_overrides(const definitions *all);

/* True under `collectd -T`, which must change nothing. */
bool glue_is_test_run(void);

/* `slotmem setup` ends the site's config with <Plugin NAME "check">, and has `collectd -T` stop
 * before any plugin starts. Such a block asks this plugin to start now, and so show its faults. */
bool glue_asks_for_check(const oconfig_item_t *block);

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

/* Whose <Plugin> block is being read. */
struct origin {
    definitions *all;
    char policy[NAME_SIZE];
};

/* Reads the block's Policy option, wherever it stands. */
bool origin_read(struct origin *origin, const oconfig_item_t *block);

/* Reads the name of an <Alert> or <Action>. The site may not define one twice, and it and the
 * policies may each have half of `most`. */
bool origin_read_name(const struct origin *origin, const oconfig_item_t *block, enum defined kind,
                      size_t most, char name[NAME_SIZE]);

struct overridable {
    const struct origin *origin;
    struct block_option option;
};

bool option_overridable(const oconfig_item_t *item, void *overridable);

/* A row for a setting, which is passed over if a definition that wins has been read already. */
#define SETTING_OPTION(origin, name, read, out)                                                    \
    {                                                                                              \
        name, option_overridable, &(struct overridable) {                                          \
            origin, {                                                                              \
                name, read, out                                                                    \
            }                                                                                      \
        }                                                                                          \
    }

/* The row for Policy, so that origin_read() alone judges it. */
#define POLICY_OPTION                                                                              \
    { "Policy", option_skip, NULL }

bool option_skip(const oconfig_item_t *item, void *unused);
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
