#include "action/evict.h"
#include "cli/act.h"
#include "loan/elastic.h"

static double wait_seconds = 50; /* This is within an action's default timeout. */

static const struct flag FLAGS[] = {
    {"--wait", "TIME", .seconds = &wait_seconds, .positive = true}, JOB_FLAGS, {0}};

static void hold(void) {
    act_end_with(evict_requeue(&act.host, act.tags, &act.condor, &act.job, wait_seconds));
}

static int command_requeue(void) {
    act_run((struct act_steps){ON_MEASURED_JOB, .stops_jobs = true, .perform = hold});
}

COMMAND(requeue, TO_STEER, FLAGS,
        "Have the startd hold one job, so that it runs again with more memory.");
