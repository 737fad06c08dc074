#include "action/evict.h"
#include "cli/act.h"
#include "loan/elastic.h"

static double wait_seconds = 50; /* This is within an action's default timeout. */

static bool unless_limited;

static const struct flag FLAGS[] = {
    {"--wait", "TIME", .seconds = &wait_seconds, .positive = true},
    {"--unless-limited", .on = &unless_limited},
    JOB_FLAGS,
    {0},
};

/* A job's own retry rule knows the hold that follows the kernel's kill, and not the startd's. */
static void check_limit(void) {
    if (unless_limited && !isnan(act.job.value[SLOT_LIMIT]))
        act_refuse("%s has a limit, which the kernel enforces",
                   identity_describe(&act.job.who).text);
}

static void hold(void) {
    const double *value = act.job.value;
    char reason[HOLD_REASON_SIZE];
    if (!elastic_hold_reason(value, !(value[NODE_HEADROOM] > 0), reason, sizeof reason))
        act_put_off("the job's size is not known");
    struct result result =
        evict_requeue(&act.host, act.tags, &act.condor, &act.job.who, reason, wait_seconds);
    if (result.kind)
        act_end_with(result);
    act_done("%s has left, with %.0f MiB used and %.0f MiB allocated",
             identity_describe(&act.job.who).text, elastic_peak_mib(value),
             value[SLOT_ALLOCATED] / MIB);
}

static int command_requeue(void) {
    act_run((struct act_steps){ON_MEASURED_JOB, .stops_jobs = true, check_limit, hold});
}

COMMAND(requeue, TO_STEER, FLAGS,
        "Have the startd hold one job, so that it runs again with more memory.");
