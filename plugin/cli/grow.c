/* Nothing resizes a running slot, so a loan is a higher limit in the job's cgroup, and a mark by
 * which the machine ad takes what the job borrows off the node's offer. */
#include "action/elastic.h"
#include "action/script.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/measured.h"
#include "linux/cgroup_limit.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* The grant lapses, so that it ends soon after its action is taken out of the config. */
static const double GRANT_SECONDS = 900;

static int grant(const struct sampler *sampler, double factor) {
    const struct identity node = {0};
    if (factor == 1) {
        mark_remove(measured_marks(sampler), MARK_GRANT, &node);
        puts("jobs start with no loan");
        return EXIT_SUCCESS;
    }
    /* The startd would give the loan to an exempt job too, and nothing could take it back. */
    const char *owners = getenv(EXEMPT_OWNERS_VARIABLE);
    const char *slots = getenv(EXEMPT_SLOTS_VARIABLE);
    if ((owners && owners[0]) || (slots && slots[0])) {
        puts("a loan at the start cannot leave out exempt jobs, so there is none");
        return SCRIPT_REFUSES;
    }
    struct builder mark = builder_begin_for_boot(sampler->host.boot_id);
    put_number(&mark, "factor", factor);
    put_number(&mark, "until_uptime", clock_uptime() + GRANT_SECONDS);
    if (!mark_set(measured_marks(sampler), MARK_GRANT, &node, &mark))
        return EXIT_FAILURE;
    printf("jobs that start within %g minutes may use %g times their allocation\n",
           GRANT_SECONDS / 60, factor);
    return EXIT_SUCCESS;
}

static int raise_limit(const struct sampler *sampler, const struct measured *job, double bytes) {
    AUTO_CLOSE int cgroup = cgroup_open(&sampler->host.cgroups, job->cgroup);
    /* Checked after the opening: the slot's next job gets a cgroup of the same name. */
    if (!proc_is_alive(sampler->host.proc, job->who.starter, job->who.starter_ticks))
        return -ENOENT;
    return cgroup < 0 ? cgroup : cgroup_raise_limit(cgroup, sampler->host.cgroups.v1, bytes);
}

static int lend(const struct sampler *sampler, const struct measured *job, double factor) {
    struct loan loan = elastic_loan(job->value, factor);
    /* A cgroup that could not be read has no cache figure, and must not pass for unlimited. */
    if (loan.verdict == LOAN_UNKNOWN || (job->cgroup[0] && isnan(job->value[SLOT_CACHE]))) {
        puts("the job's size or the node's headroom is not known");
        return SCRIPT_TRY_LATER;
    }
    struct builder mark = builder_begin_for_boot(sampler->host.boot_id);
    if (!mark_set(measured_marks(sampler), MARK_LOAN, &job->who, &mark))
        return EXIT_FAILURE;
    bool raises = loan.verdict == LOAN_FULL || loan.verdict == LOAN_PARTIAL;
    int error = raises ? raise_limit(sampler, job, loan.limit_bytes) : 0;
    if (error == -ENOENT || error == -ENODEV) {
        printf("%s has ended\n", identity_describe(&job->who).text);
        return SCRIPT_REFUSES;
    }
    if (error) {
        log_line(LOG_ERR, "cannot raise the limit of the job's cgroup: %s", strerror(-error));
        return EXIT_FAILURE;
    }
    /* The same words each time, so that the retries add no lines to the log. */
    if (loan.verdict == LOAN_PARTIAL || loan.verdict == LOAN_NO_HEADROOM) {
        puts("its limit is as high as the headroom allows, and will follow that");
        return SCRIPT_TRY_LATER;
    }
    if (isnan(loan.limit_bytes))
        printf("%s has no limit, and may borrow\n", identity_describe(&job->who).text);
    else
        printf("%s was allocated %s, and may use %s\n", identity_describe(&job->who).text,
               show(job->value[SLOT_ALLOCATED], UNIT_BYTES).text,
               show(loan.limit_bytes, UNIT_BYTES).text);
    return EXIT_SUCCESS;
}

static int grow(const struct sampler *sampler, const char *slot, const char *id, double factor) {
    struct measured job;
    int status = measured_find(sampler, slot, id, &job);
    marks_sweep(measured_marks(sampler), sampler->host.proc);
    return status ? status : lend(sampler, &job, factor);
}

static struct {
    double factor;
    bool at_start;
    const char *slot, *job;
} given = {.factor = 2};

static const struct flag FLAGS[] = {
    {"--factor", "N", .number = &given.factor, .min = 1, .max = 16},
    {"--at-start", .on = &given.at_start},
    {NULL, "SLOT", .text = &given.slot, .optional = true},
    {NULL, "GLOBAL_JOB_ID", .text = &given.job, .optional = true},
    {0},
};

static int command_grow(void) {
    if (given.at_start ? given.slot != NULL : !given.job)
        return cli_bad_usage("give either SLOT and GLOBAL_JOB_ID, or --at-start", NULL);
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    int status = given.at_start ? grant(&sampler, given.factor)
                                : grow(&sampler, given.slot, given.job, given.factor);
    sampler_close(&sampler);
    return status;
}

COMMAND(grow, FOR_SCRIPTS, FLAGS, "Lend spare memory to that job, or to each job as it starts.");
