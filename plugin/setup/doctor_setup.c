/* Holds what is in effect against what `slotmem setup` has put in force. */
#include "action/mode.h"
#include "setup/doctor.h"
#include "setup/setup.h"

#include <fnmatch.h>

static json_t *running_actions(void) {
    static json_t *saved;
    if (!saved && actions_mode(paths_run_dir(), doctor.sampler->host.boot_id) != ACTIONS_UNKNOWN)
        saved = actions_saved(paths_run_dir(), doctor.sampler->host.boot_id);
    return json_object_get(saved, "actions");
}

const char *doctor_live_action(const char *commands) {
    JSON_EACH (action, running_actions())
        if (!get_flag(action, "dry_run") &&
            !fnmatch(commands, get_text(action, "command"), FNM_EXTMATCH))
            return get_text(action, "name");
    return NULL;
}

static const json_t *find_action(const char *name) {
    JSON_EACH (action, running_actions())
        if (!strcasecmp(get_text(action, "name"), name))
            return action;
    return NULL;
}

static void check_actions(size_t policy) {
    static const char *const MODES[] = {"live", "a dry run"};
    bool dry = setup.policy[policy] == POLICY_DRY_RUN;
    unsigned before = doctor.faults;
    const char *name;
    json_t *owner;
    json_object_foreach(json_object_get(setup.before, "actions"), name, owner) {
        const json_t *action = find_action(name);
        if (!text_equal(json_string_value(owner) ?: "", POLICY_NAMES[policy]))
            continue;
        if (!action)
            doctor_fault("Run `slotmem setup`, and `systemctl restart collectd`.",
                         "%s is not in effect: collectd has no action \"%s\".",
                         POLICY_NAMES[policy], name);
        else if (get_flag(action, "dry_run") != dry)
            doctor_fault("Run `slotmem setup`, and `systemctl restart collectd`. If it names a "
                         "file of yours with that action, set DryRun there.",
                         "%s is set up as %s, but its action \"%s\" is %s.", POLICY_NAMES[policy],
                         MODES[dry], name, MODES[!dry]);
        if (doctor.faults != before)
            return;
    }
    doctor_ok("%s is %s.", POLICY_NAMES[policy], policy == WATCH_ONLY ? "set up" : MODES[dry]);
}

/* A missing file takes its toll at the next restart or reconfig. */
static void check_files(void) {
    if (!setup_plan()) {
        doctor_fault("Mend that, and run `slotmem setup`.", "%s", setup.problem);
        return;
    }
    VEC_EACH (change, &setup.changes) {
        if (text_equal(change->path, SETUP_RECORD))
            continue;
        if (change->kind == CHANGE_WRITE && !change->old_text)
            doctor_fault("Run `slotmem setup`.", "%s is missing.", change->path);
        else if (change->kind == CHANGE_SET_ASIDE)
            doctor_fault("Run `slotmem setup`, which sets it aside.",
                         "%s repeats what setup has put in force.", change->path);
        else
            doctor_warning("Run `slotmem setup`.",
                           "%s has been edited, or slotmem or the site's config has changed since "
                           "it was written.",
                           change->path);
    }
}

void doctor_setup(void) {
    if (setup.problem[0])
        doctor_fault("Run `slotmem setup --policy NAME`.", "%s", setup.problem);
    if (!setup.before)
        return;
    if (geteuid()) {
        doctor_unknown("Run it as root.", "Only root can see which actions collectd has.");
        return;
    }
    for (size_t policy = 0; policy < NODE_POLICIES; policy++)
        if (setup.execute && setup.policy[policy])
            check_actions(policy);
    check_files();
}
