/* /etc/slotmem/setup.json: what `slotmem setup` has put in force, and what it has yet to do. */
#pragma once

#include "setup/plan.h"

#define SETUP_RECORD "/etc/slotmem/setup.json"

/* What must follow a change of files. A run that is cut short hands these on to the next. */
enum step {
    RESTART_COLLECTD,
    RECONFIGURE_CONDOR,
    REOPEN_NODE,
    RESTORE_REQUESTS,

    STEPS
};

/* Starts a plan from the last run's choice. */
bool record_load(struct plan *plan, const char *root);

bool record_is_unfinished(const struct plan *plan);
bool record_owes(const struct plan *plan, enum step step);

/* The plan's files are wanted between these two. The second plans to remove those that are no
 * longer wanted. */
bool record_begin(struct plan *plan);
void record_end(struct plan *plan);

/* The record that stands while files change, for the caller to free. It has the new choice, the
 * steps, and both the old and the new files, so that any later run can finish or undo the work. */
char *record_unfinished(const struct plan *plan, const bool steps[STEPS]);
