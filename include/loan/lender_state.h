/* All that the lender keeps from one turn to the next. */
#pragma once

#include "loan/change.h"
#include "loan/table.h"
#include "loan/terms.h"

/* The caller sets the fields up to `exempt`, and zeroes the rest. */
struct lender {
    const struct host *host;
    const char *run_dir, *state_dir;
    const struct exemptions *exempt;

    loan_changes changes; /* The caller takes these. */
    enum obstacle obstacle;

    struct terms terms;
    struct lending lending;
    char jobs_cgroup[CGROUP_SIZE];
    double unbacked_bytes, surveyed_available_bytes;
    json_t *stored;
    int inotify;
    pid_t watchdog;
    gid_t watchdog_group;
    bool lends, paused, terms_due, listing_due, listed, cannot_delegate, scores_refused;
    bool save_failing, said_failure;
    double tick_at, node_at, borrowers_at, survey_at, alive_at, watchdog_at, failed_until;
};
