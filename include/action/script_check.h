/* Keeps track of which actions are off, for a script that is missing or unsafe or for a fault in
 * the config. Scripts are checked on another thread, since one may lie on a disk that hangs. */
#pragma once

#include "action/policy.h"

#include <stdatomic.h>

/* Why each of an action's scripts must not run, or "". */
struct script_faults {
    char exec[FAULT_SIZE], exec_on_clear[FAULT_SIZE];
};

struct script_check {
    struct script_faults faults[MAX_ACTIONS];
    struct task *task;
    double due_at;
    atomic_bool off[MAX_ACTIONS]; /* Any thread may read these. */
};

/* Starts a check if one is due, and waits that long for it. Logs each action that has gone off or
 * come back on, and returns whether there was one. */
bool script_check_turn(struct script_check *check, const struct policy *policy, double now,
                       double wait_seconds);

/* Says why the action's Exec must not run, or returns "". What could not be undone is not done. */
const char *script_check_why_off(const struct script_check *check, const struct policy *policy,
                                 const struct action *action);
