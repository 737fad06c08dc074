/* Whether the collectd that runs now has actions, and whether they are real. */
#pragma once

#include <jansson.h>

#define ACTIONS_FILE "actions.json"

enum actions_mode { ACTIONS_UNKNOWN, ACTIONS_NONE, ACTIONS_DRY_RUN, ACTIONS_LIVE };

/* "unknown", "none", "dry run" and "live". */
extern const char *const ACTIONS_MODE_NAMES[];

/* Any user may ask. It is unknown if no collectd runs, or if that one does not say. */
enum actions_mode actions_mode(const char *run_dir, const char *boot_id);

/* What notify_slotmem last saved in this boot, for the caller to release. It is NULL for all but
 * root, and if the collectd that runs now has no actions. */
json_t *actions_saved(const char *run_dir, const char *boot_id);
