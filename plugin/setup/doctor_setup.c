/* Compares what is in effect with what `slotmem setup` has put in force. */
#include "setup/checks.h"
#include "setup/collectd.h"
#include "setup/condor.h"
#include "setup/record.h"
#include "setup/setup.h"

#define RESTART "Run `slotmem setup`, and `systemctl restart collectd`."

static const char *const MODES[] = {"live", "a dry run"};

/* Whether the site's own definition of that name has taken the place of the policy's. */
static bool is_overridden(const char *policy, const char *kind, const char *name) {
    JSON_EACH (each, json_object_get(doctor.snapshot, "overrides"))
        if (text_equal(get_text(each, "policy"), policy) &&
            text_equal(get_text(each, "kind"), kind) && !strcasecmp(get_text(each, "name"), name))
            return true;
    return false;
}

static void report_other_mode(const char *policy, const json_t *action, bool by_site) {
    const char *name = get_text(action, "name");
    bool dry = get_flag(action, "dry_run");
    struct formatted remedy = {RESTART};
    if (by_site)
        remedy =
            text_formatted("The action is the site's own%s. Set DryRun in its block, or delete "
                           "it, and restart collectd.",
                           collectd_place_of(&doctor.setup, "action", name).text);
    else if (is_overridden(policy, "setting", "DryRun"))
        remedy = text_formatted("Take out the site's own DryRun%s, which holds for every policy, "
                                "and restart collectd.",
                                collectd_place_of(&doctor.setup, "setting", "DryRun").text);
    doctor_fault(remedy.text, "%s is set up as %s, but its action \"%s\" is %s.", policy,
                 MODES[!dry], name, MODES[dry]);
}

static void check_actions(int index) {
    const char *policy = POLICY_NAMES[index];
    bool dry = doctor.setup.choice.policy[index] == POLICY_DRY_RUN;
    bool loaded = index == WATCH_ONLY;
    JSON_EACH (action, doctor.actions) {
        bool by_site = is_overridden(policy, "action", get_text(action, "name"));
        if (!by_site && !text_equal(get_text(action, "policy"), policy))
            continue;
        if (get_flag(action, "dry_run") != dry)
            return report_other_mode(policy, action, by_site);
        loaded = true;
    }
    if (loaded)
        doctor_ok("%s is %s.", policy, index == WATCH_ONLY ? "set up" : MODES[dry]);
    else
        doctor_fault(RESTART, "%s is not in effect: collectd has none of its actions.", policy);
}

static void list_overrides(void) {
    JSON_EACH (each, json_object_get(doctor.snapshot, "overrides")) {
        const char *kind = get_text(each, "kind");
        const char *name = get_text(each, "name");
        doctor_ok("%s follows the site's own %s \"%s\"%s.", get_text(each, "policy"), kind, name,
                  collectd_place_of(&doctor.setup, kind, name).text);
    }
}

/* A missing file takes its toll at the next restart or reconfig. */
static void check_files(struct plan *plan) {
    if (!setup_plan(plan)) {
        doctor_fault("Mend that, and run `slotmem setup`.", "%s", plan->problem);
        return;
    }
    VEC_EACH (change, &plan->changes) {
        if (!change->old_text)
            doctor_fault("Run `slotmem setup`.", "%s is missing.", change->path);
        else if (!change->text)
            doctor_warning("Run `slotmem setup`.", "%s is no longer needed.", change->path);
        else
            doctor_warning("Run `slotmem setup`.",
                           "%s has been edited, or is from another version of slotmem.",
                           change->path);
    }
    VEC_EACH (copy, &plan->copies)
        doctor_warning(copy->step, "%s %s.", copy->path, copy->harm);
}

void doctor_setup(void) {
    struct plan *plan = &doctor.setup;
    if (plan->problem[0])
        doctor_fault("Run `slotmem setup --policy NAME`.", "%s", plan->problem);
    if (!plan->before)
        return;
    if (record_is_unfinished(plan))
        doctor_fault("Run `slotmem setup`, which finishes it.",
                     "A run of `slotmem setup` has not finished.");
    struct formatted overruled = condor_overruled_learn(&plan->choice);
    if (overruled.text[0])
        doctor_warning(OVERRULED_LEARN_STEP, "%s", overruled.text);
    if (geteuid()) {
        doctor_unknown("Run it as root.", "Only root can see which actions collectd has.");
        return;
    }
    for (int policy = 0; policy < NODE_POLICIES; policy++)
        if (choice_on_node(&plan->choice, policy) && policy != OVERCOMMIT)
            check_actions(policy);
    list_overrides();
    check_files(plan);
}
