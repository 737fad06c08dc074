/* An execute node has no rights at the schedd, but its startd can hold a job that it runs. This
 * leaves a mark, `classad` makes a flag of it, and 50-slotmem.conf has the startd act on that. */
#include "action/elastic.h"
#include "action/script.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/measured.h"

#include <math.h>

static bool lives(const struct sampler *sampler, const struct identity *who) {
    return proc_is_alive(sampler->host.proc, who->starter, who->starter_ticks);
}

static int stop(const struct sampler *sampler, const struct measured *job, double wait_seconds) {
    char reason[HOLD_REASON_SIZE];
    if (!elastic_hold_reason(job->value, reason, sizeof reason)) {
        puts("the job's size is not known");
        return SCRIPT_TRY_LATER;
    }
    /* The run is seen alive after this time, so any later run has a JobStart that is not below. */
    double now = floor(clock_wall());
    if (!lives(sampler, &job->who)) {
        printf("%s has ended\n", identity_describe(&job->who).text);
        return SCRIPT_REFUSES;
    }
    struct builder mark = builder_begin_for_boot(sampler->host.boot_id);
    put_number(&mark, "started_before", now);
    put_number(&mark, "until", now + ceil(wait_seconds));
    if (!mark_set(measured_marks(sampler), MARK_STOP, &job->who, &mark))
        return EXIT_FAILURE;
    for (double end = clock_uptime() + wait_seconds;
         lives(sampler, &job->who) && clock_uptime() < end;)
        clock_pause(0.1);
    mark_remove(measured_marks(sampler), MARK_STOP, &job->who);
    if (lives(sampler, &job->who)) {
        log_line(LOG_ERR, "%s is still there after %g s: see the startd's log",
                 identity_describe(&job->who).text, wait_seconds);
        return EXIT_FAILURE;
    }
    printf("%s has left, with %.0f MiB used and %s MiB allocated\n",
           identity_describe(&job->who).text, elastic_peak_mib(job->value),
           cli_mib(job->value[SLOT_ALLOCATED]).text);
    return EXIT_SUCCESS;
}

static struct {
    double wait_seconds; /* The default is within an action's default timeout. */
    const char *slot, *job;
} given = {.wait_seconds = 50};

static const struct flag FLAGS[] = {
    {"--wait", "TIME", .seconds = &given.wait_seconds, .positive = true},
    {NULL, "SLOT", .text = &given.slot},
    {NULL, "GLOBAL_JOB_ID", .text = &given.job},
    {0},
};

static int command_requeue(void) {
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    struct measured job;
    int status = measured_find(&sampler, given.slot, given.job, &job);
    marks_sweep(measured_marks(&sampler), sampler.host.proc);
    if (!status)
        status = stop(&sampler, &job, given.wait_seconds);
    sampler_close(&sampler);
    return status;
}

COMMAND(requeue, FOR_SCRIPTS, FLAGS,
        "Have the startd hold that job, so that it runs again with more memory.");
