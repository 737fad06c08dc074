/* The startd's cron job, which prints the machine ad in STARTD_CRON's format. */
#pragma once

#include "startd/admission.h"

struct cron_options {
    /* It stays and prints what changes, so that closing the gate takes no timer, and no new process
     * on a node that has no memory. The next two apply only then. */
    bool follow;
    bool job_ads;
    const char *nudge_program;
    struct stall_rule on_stall;
};

void cron_run(const struct cron_options *options);
