/* Nothing resizes a running slot, so a loan is a higher limit in the job's cgroup, and a mark by
 * which the machine ad takes what the job borrows off the node's offer. */
#include "action/elastic.h"
#include "cli/act.h"
#include "linux/cgroup.h"

/* The grant lapses, so that it ends soon after its action is taken out of the config. */
static const double GRANT_SECONDS = 900;

static double factor = 2;
static bool at_start;

static const struct flag FLAGS[] = {
    {"--factor", "N", .number = &factor, .min = 1, .max = 16},
    {"--at-start", .on = &at_start},
    JOB_FLAGS,
    {0},
};

static void grant(void) {
    const struct identity node = {0};
    if (factor == 1) {
        mark_remove(act.marks, MARK_GRANT, &node);
        act_done("jobs start with no loan");
    }
    struct builder mark = builder_begin_for_boot(act.host.boot_id);
    put_number(&mark, "factor", factor);
    put_number(&mark, "until_uptime", clock_uptime() + GRANT_SECONDS);
    if (!mark_set(act.marks, MARK_GRANT, &node, &mark))
        cli_exit(EXIT_FAILURE);
    act_done("jobs that start within %g minutes may use %g times their allocation",
             GRANT_SECONDS / 60, factor);
}

static int raise_limit(double bytes) {
    AUTO_CLOSE int cgroup = cgroup_open(&act.host.cgroups, act.job.cgroup);
    /* This is checked after the opening, as the slot's next job gets a cgroup of the same name. */
    if (!act_job_runs())
        return -ENOENT;
    return cgroup < 0 ? cgroup : cgroup_raise_limit(cgroup, act.host.cgroups.v1, bytes);
}

static void lend(void) {
    const struct target *job = &act.job;
    struct formatted who = identity_describe(&job->who);
    struct loan loan = elastic_loan(job->value, factor);
    /* A cgroup that could not be read has no cache figure, and must not pass for unlimited. */
    if (loan.kind == LOAN_UNKNOWN || (job->cgroup[0] && isnan(job->value[SLOT_CACHE])))
        act_put_off("the job's size or the node's headroom is not known");
    struct builder mark = builder_begin_for_boot(act.host.boot_id);
    marks_sweep(act.marks, act.host.proc);
    if (!mark_set(act.marks, MARK_LOAN, &job->who, &mark))
        cli_exit(EXIT_FAILURE);
    bool raises = loan.kind == LOAN_FULL || loan.kind == LOAN_PARTIAL;
    int error = raises ? raise_limit(loan.limit_bytes) : 0;
    if (error == -ENOENT || error == -ENODEV)
        act_refuse("%s has ended", who.text);
    if (error)
        act_fail("cannot raise the limit of the job's cgroup: %s", strerror(-error));
    /* The words are the same each time, so that the retries add no lines to the log. */
    if (loan.kind == LOAN_PARTIAL || loan.kind == LOAN_NO_HEADROOM)
        act_retry_soon("its limit is as high as the headroom allows, and will follow that");
    if (isnan(loan.limit_bytes))
        act_done("%s has no limit, and may borrow", who.text);
    act_done("%s was allocated %s, and may use %s", who.text,
             show(job->value[SLOT_ALLOCATED], UNIT_BYTES).text,
             show(loan.limit_bytes, UNIT_BYTES).text);
}

static int command_grow(void) {
    if (at_start && act.first_operand)
        return cli_bad_usage("--at-start is for no one job: unexpected argument",
                             act.first_operand);
    act_run(at_start ? (struct act_steps){ON_ANYTHING, .perform = grant}
                     : (struct act_steps){ON_MEASURED_JOB, .perform = lend});
}

COMMAND(grow, FOR_SCRIPTS, FLAGS, "Lend spare memory to one job, or to each job as it starts.");
