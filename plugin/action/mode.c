#include "action/mode.h"

#include "store/heartbeat.h"
#include "store/snapshot.h"

const char *const ACTIONS_MODE_NAMES[] = {"unknown", "none", "dry run", "live"};

enum actions_mode actions_mode(const char *run_dir, const char *boot_id) {
    json_auto_t *snapshot = document_load_for_boot(run_dir, SNAPSHOT_FILE, boot_id, false);
    for (enum actions_mode mode = ACTIONS_NONE; mode <= ACTIONS_LIVE; mode++)
        if (text_equal(get_text(snapshot, "actions"), ACTIONS_MODE_NAMES[mode]))
            return heartbeat_collectd_lives(snapshot) ? mode : ACTIONS_UNKNOWN;
    return ACTIONS_UNKNOWN;
}

json_t *actions_saved(const char *run_dir, const char *boot_id) {
    return actions_mode(run_dir, boot_id) == ACTIONS_NONE
               ? NULL
               : document_load_for_boot(run_dir, ACTIONS_FILE, boot_id, false);
}
