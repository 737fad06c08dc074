/* Nothing resizes a running slot, so a loan is a higher limit in the job's cgroup. This sets a
 * tag that allows one, and loan/plan.c decides how much the node can back. */
#include "action/pause.h"
#include "cli/act.h"
#include "loan/permit.h"
#include "loan/review.h"

enum { MAX_REVIEWS = 100 };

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
        tag_remove(act.tags, TAG_GRANT, &node);
        act_done("jobs start with no loan");
    }
    struct builder tag = permit_begin(act.tags, factor, act_variable("SLOTMEM_ACTION"));
    put_number(&tag, "until_uptime", clock_uptime() + GRANT_SECONDS);
    if (!tag_set(act.tags, TAG_GRANT, &node, &tag))
        cli_exit(EXIT_FAILURE);
    act_done("jobs that start within %g minutes may use %g times their allocation",
             GRANT_SECONDS / 60, factor);
}

static void allow(void) {
    json_auto_t *earlier = tag_load(act.tags, TAG_LOAN, &act.job.who);
    struct builder tag = permit_begin(act.tags, fmax(factor, get_number(earlier, "factor")),
                                      act_variable("SLOTMEM_ACTION"));
    tags_sweep(act.tags, act.host.proc);
    if (!tag_set(act.tags, TAG_LOAN, &act.job.who, &tag))
        cli_exit(EXIT_FAILURE);
}

/* Returns the job's loan, or NULL if it has no cgroup. */
static const struct loan *review_loans(void) {
    static struct review review;
    review =
        (struct review){BY_COMMAND, &act.host, paths_run_dir(), .state_dir = paths_state_dir()};
    int error = loans_review(&review, true);
    for (int tries = 1; error == -EAGAIN && tries < MAX_REVIEWS; tries++) {
        clock_pause(0.02);
        error = loans_review(&review, true);
    }
    struct decision_journal journal = {review.run_dir, .state_dir = review.state_dir};
    VEC_EACH (change, &review.changes)
        if (!identity_same_run(&change->incident.who, &act.job.who))
            loan_change_record(&journal, *change);
    if (error == -EAGAIN)
        act_retry_soon("collectd is busy with the loans");
    if (error)
        act_fail("cannot raise the limit of the job's cgroup: %s", strerror(-error));
    return VEC_FIND(loan, &review.lending.loans, identity_same_run(&loan->who, &act.job.who));
}

/* The words that put it off are the same each time, so that retries add no lines to the log. */
static void lend(void) {
    const double *value = act.job.value;
    struct formatted who = identity_describe(&act.job.who);
    if (pause_is_on(paths_run_dir(), paths_state_dir()))
        act_put_off("nothing is lent during a pause");
    /* A cgroup that could not be read has no cache figure, and must not pass for unlimited. */
    if (isnan(value[SLOT_ALLOCATED] + value[SLOT_USED] + value[NODE_HEADROOM]) ||
        (act.job.cgroup[0] && isnan(value[SLOT_CACHE])))
        act_put_off("the job's size or the node's headroom is not known");
    allow();
    double most = floor(factor * value[SLOT_ALLOCATED] / MIB) * MIB;
    if (isnan(value[SLOT_LIMIT]) && value[NODE_HEADROOM] <= 0)
        act_retry_soon("it has no limit, but the node has nothing to lend");
    if (isnan(value[SLOT_LIMIT]))
        act_done("%s has no limit, and may borrow of the node's %s of headroom", who.text,
                 show(value[NODE_HEADROOM], UNIT_BYTES).text);
    const struct loan *loan = review_loans();
    if (!act_job_runs())
        act_refuse("%s has ended", who.text);
    if (!loan || (!loan->uses_high && loan->level_bytes < most))
        act_retry_soon("its limit is as high as the headroom allows, and will follow that");
    act_done("%s was allocated %s, and may use %s%s", who.text,
             show(value[SLOT_ALLOCATED], UNIT_BYTES).text,
             show(fmax(most, loan->level_bytes), UNIT_BYTES).text,
             loan->uses_high ? " as it needs it, while the node has room" : "");
}

static int command_grow(void) {
    if (at_start && act.first_operand)
        return cli_bad_usage("--at-start is for no one job: unexpected argument",
                             act.first_operand);
    act_run(at_start ? (struct act_steps){ON_ANYTHING, .perform = grant}
                     : (struct act_steps){ON_MEASURED_JOB, .perform = lend});
}

COMMAND(grow, FOR_SCRIPTS, FLAGS, "Lend spare memory to one job, or to each job as it starts.");
