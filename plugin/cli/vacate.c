/* condor_vacate cannot do this safely. By address it vacates every slot; by name it fails in many
 * versions, may hit the slot's next job, and waits out the retirement time. A starter serves one
 * run of one job, and evicts that gracefully on SIGTERM. */
#include "action/script.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static const double KILL_SECONDS = 15;

static const struct identity *find_job(const struct sampler *sampler, const char *slot,
                                       const char *global_job_id) {
    VEC_EACH (job, &sampler->ledger.jobs) {
        const struct identity *who = &job->subject.who;
        if (job->state == JOB_RUNNING && text_equal(who->global_job_id, global_job_id) &&
            (text_equal(who->name, slot) || text_equal(who->slot, slot)))
            return who;
    }
    return NULL;
}

static bool ends_within(int starter, double seconds) {
    for (double deadline = clock_uptime() + seconds;; clock_pause(0.05)) {
        struct proc_stat stat;
        int error = proc_read_stat(starter, &stat);
        if (error == -ESRCH || (!error && stat.zombie))
            return true;
        if (clock_uptime() >= deadline)
            return false;
    }
}

static int evict(int proc, const struct identity *who, double grace_seconds) {
    AUTO_CLOSE int starter = proc_hold(proc, who->starter, who->starter_ticks);
    int error = starter < 0 ? starter : proc_signal(starter, SIGTERM);
    if (error == -ESRCH) {
        printf("%s has ended\n", identity_describe(who).text);
        return SCRIPT_REFUSES;
    }
    if (error) {
        log_line(LOG_ERR, "cannot signal starter %d: %s", who->starter, strerror(-error));
        return EXIT_FAILURE;
    }
    if (ends_within(starter, grace_seconds)) {
        printf("vacated %s\n", identity_describe(who).text);
        return EXIT_SUCCESS;
    }
    bool ended = proc_signal(starter, SIGQUIT) == -ESRCH || ends_within(starter, KILL_SECONDS);
    printf("%s did not leave within %g s, and %s\n", identity_describe(who).text, grace_seconds,
           ended ? "was killed" : "has outlived its kill so far");
    return ended ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int vacate(struct sampler *sampler, const char *slot, const char *job, double grace) {
    /* If collectd knows the job, a startd that is too slow to answer does not matter. */
    if (!find_job(sampler, slot, job))
        sampler_run_to_rest(sampler);
    const struct identity *who = find_job(sampler, slot, job);
    /* A vacated job can be back in its slot within a second, and that run was not measured. */
    const char *measured = getenv("SLOTMEM_STARTER_PID");
    if (who && (!measured || !measured[0] || strtol(measured, NULL, 10) == who->starter))
        return evict(sampler->host.proc, who, grace);
    if (!who && (!sampler->ledger.processes_known ||
                 (sampler->startd.pid && sampler->startd.answering != TRUTH_YES))) {
        puts("the startd does not say which job that is");
        return SCRIPT_TRY_LATER;
    }
    puts("that run of the job is not in that slot");
    return SCRIPT_REFUSES;
}

static struct {
    double grace_seconds;
    const char *slot, *job;
} given = {.grace_seconds = 30};

static const struct flag FLAGS[] = {
    {"--grace", "TIME", .seconds = &given.grace_seconds},
    {NULL, "SLOT", .text = &given.slot},
    {NULL, "GLOBAL_JOB_ID", .text = &given.job},
    {0},
};

static int command_vacate(void) {
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    int status = vacate(&sampler, given.slot, given.job, given.grace_seconds);
    sampler_close(&sampler);
    return status;
}

COMMAND(vacate, FOR_SCRIPTS, FLAGS, "Evict that job, and only that one.");
