#include "action/script_check.h"

#include "base/system.h"
#include "base/task.h"
#include "base/trust.h"

static const double CHECK_SECONDS = 5;

struct findings {
    const struct policy *policy;
    struct script_faults faults[MAX_ACTIONS];
};

/* A lack of memory or descriptors says nothing of the script, so the earlier finding stays. */
static void check_script(const char *option, const char *path, char fault[FAULT_SIZE]) {
    char why[FAULT_SIZE];
    int error = path ? trust_program(path, why, sizeof why) : 0;
    if (!error)
        fault[0] = '\0';
    else if (!file_is_shortage(error))
        text_line(fault, FAULT_SIZE,
                  FORMAT("%s: %s%s", option, why,
                         error == -ENOENT && strchr(path, ' ') ? " (quote each argument by itself)"
                                                               : ""));
}

static void check_scripts(void *data) {
    struct findings *found = data;
    VEC_EACH (action, found->policy) {
        struct script_faults *faults = &found->faults[action - found->policy->at];
        check_script("Exec", action->exec[0], faults->exec);
        check_script("ExecOnClear", action->exec_on_clear[0], faults->exec_on_clear);
    }
}

static const char *why_off(const struct action *action, const struct script_faults *faults) {
    if (action->off[0])
        return action->off;
    return faults->exec[0] ? faults->exec : faults->exec_on_clear;
}

const char *script_check_why_off(const struct script_check *check, const struct policy *policy,
                                 const struct action *action) {
    return why_off(action, &check->faults[action - policy->at]);
}

static bool take_findings(struct script_check *check, const struct findings *found) {
    bool changed = false;
    for (size_t i = 0; i < found->policy->count; i++) {
        const struct action *action = &found->policy->at[i];
        const char *why = why_off(action, &found->faults[i]);
        bool same = text_equal(why, check->off[i] ? why_off(action, &check->faults[i]) : "");
        if (!same && why[0])
            log_line(LOG_ERR, "action \"%s\" is off: %s", action->name, why);
        else if (!same)
            log_line(LOG_NOTICE, "action \"%s\" is on again", action->name);
        changed |= !same;
        check->faults[i] = found->faults[i];
        check->off[i] = why[0];
    }
    return changed;
}

bool script_check_turn(struct script_check *check, const struct policy *policy, double now,
                       double wait_seconds) {
    struct findings *found = check->task || now < check->due_at ? NULL : malloc(sizeof *found);
    if (found) {
        found->policy = policy;
        memcpy(found->faults, check->faults, sizeof found->faults);
        check->task = task_start(check_scripts, free, found);
        check->due_at = now + CHECK_SECONDS;
    } else {
        wait_seconds = 0; /* A check that hangs is waited for only once. */
    }
    found = check->task ? task_result(check->task, wait_seconds) : NULL;
    if (!found)
        return false;
    bool changed = take_findings(check, found);
    task_release(&check->task);
    return changed;
}
