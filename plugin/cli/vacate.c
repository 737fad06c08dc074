/* condor_vacate cannot do this safely. By address it vacates every slot; by name it fails in many
 * versions, may hit the slot's next job, and waits out the retirement time. A starter serves one
 * run of one job, and evicts that gracefully on SIGTERM. */
#include "cli/act.h"

static const double KILL_SECONDS = 15;

static double grace_seconds = 30;

static bool unless_lent;

static const struct flag FLAGS[] = {
    {"--grace", "TIME", .seconds = &grace_seconds},
    {"--unless-lent", .on = &unless_lent},
    JOB_FLAGS,
    {0},
};

static void check_loan(void) {
    json_auto_t *loan = unless_lent ? tag_load(act.tags, TAG_LOAN, &act.job.who) : NULL;
    if (loan)
        act_refuse("%s is on a loan, and runs on", identity_describe(&act.job.who).text);
}

static void evict(void) {
    const struct identity *who = &act.job.who;
    struct formatted job = identity_describe(who);
    AUTO_CLOSE int starter = proc_hold(act.host.proc, who->starter, who->starter_ticks);
    /* The mark is only for counting, so the job is vacated even if it cannot be written. */
    struct builder mark = builder_begin_for_boot(act.host.boot_id);
    tags_sweep(act.tags, act.host.proc);
    tag_set(act.tags, TAG_VACATE, who, &mark);
    int error = starter < 0 ? starter : proc_signal(starter, SIGTERM);
    if (error)
        tag_remove(act.tags, TAG_VACATE, who);
    if (error == -ESRCH)
        act_refuse("%s has ended", job.text);
    if (error)
        act_fail("cannot signal starter %d: %s", who->starter, strerror(-error));
    if (act_job_ends_within(grace_seconds))
        act_done("vacated %s", job.text);
    bool ended = proc_signal(starter, SIGQUIT) == -ESRCH || act_job_ends_within(KILL_SECONDS);
    act_end(ended ? EXIT_SUCCESS : EXIT_FAILURE, "%s did not leave within %g s, and %s", job.text,
            grace_seconds, ended ? "was killed" : "has outlived its kill so far");
}

static int command_vacate(void) {
    act_run((struct act_steps){ON_JOB, .stops_jobs = true, check_loan, evict});
}

COMMAND(vacate, TO_STEER, FLAGS, "Evict one job, named by its id (2.0) or its slot.");
