#include "action/evict.h"
#include "cli/act.h"
#include "loan/record.h"

static double grace_seconds = 30;
static bool unless_lent;

static const struct flag FLAGS[] = {
    {"--grace", "TIME", .seconds = &grace_seconds},
    {"--unless-lent", .on = &unless_lent},
    JOB_FLAGS,
    {0},
};

/* A loan can end by itself, so this is no refusal. */
static void check_loan(void) {
    if (unless_lent && job_is_on_loan(act.tags, &act.host, &act.job))
        act_put_off("%s is on a loan, and runs on", identity_describe(&act.job.who).text);
}

static void evict(void) {
    act_end_with(evict_vacate(&act.host, act.tags, &act.job.who, grace_seconds));
}

static int command_vacate(void) {
    act_run((struct act_steps){ON_JOB, .stops_jobs = true, check_loan, evict});
}

COMMAND(vacate, TO_STEER, FLAGS, "Evict one job, named by its id (2.0) or its slot.");
