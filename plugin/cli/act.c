#include "cli/act.h"

#include "action/script.h"
#include "store/heartbeat.h"
#include "store/snapshot.h"

/* collectd writes its snapshot about once a second at most, so an action can be ahead of it. */
static const double CATCH_UP_SECONDS = 2;

/* HTCondor's tools are slow to start on a node that is out of memory. */
static const double TOOL_TIMEOUT_SECONDS = 30;

struct act_given act_given;

const char *act_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

enum act_outcome act_report(enum act_outcome outcome, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_line(line, sizeof line, line);
    if (outcome == ACT_PUT_OFF_BRIEFLY && act_variable("SLOTMEM_ACTION"))
        puts(SCRIPT_RETRY_SOON);
    if (outcome == ACT_FAILED || outcome == ACT_BAD_USAGE)
        log_line(LOG_ERR, "%s", line);
    else
        puts(line);
    return outcome;
}

enum act_outcome act_report_silent_startd(const struct act *act) {
    log_line(LOG_WARNING, "%s", act->condor.problem);
    return act_retry_soon("the startd does not answer");
}

bool act_job_runs(const struct act *act) {
    return proc_is_alive(act->host.proc, act->job.who.starter, act->job.who.starter_ticks);
}

bool act_job_ends_within(const struct act *act, double seconds) {
    for (double deadline = clock_uptime() + seconds;; clock_pause(0.05)) {
        struct proc_stat stat;
        int error = proc_read_stat_of(act->host.proc, act->job.who.starter, &stat);
        if (error ? error == -ESRCH : stat.zombie || stat.start_ticks != act->job.who.starter_ticks)
            return true;
        if (clock_uptime() >= deadline)
            return false;
    }
}

/* An action takes one job or none. A cluster is not a job, even while only one of them runs. */
static enum act_outcome take_job(struct act *act, const json_t *snapshot, struct job_name name) {
    struct matches matches = target_match(snapshot, name);
    if (matches.by_cluster || matches.count > 1)
        return act_report(ACT_BAD_USAGE, "\"%s\" names %s; give a slot or a global job id:%s",
                          name.name, matches.by_cluster ? "a cluster" : "several schedds' jobs",
                          matches.choices);
    act->job = target_from(snapshot, matches.slot);
    return matches.count && act_job_runs(act) ? ACT_PROCEED : ACT_REFUSED;
}

static json_t *collectd_snapshot(const struct act *act) {
    return document_load_for_boot(cli_run_dir(), SNAPSHOT_FILE, act->host.boot_id, false);
}

static enum act_outcome report_absence(const json_t *snapshot, struct job_name name) {
    if (!target_list_is_complete(snapshot))
        return act_put_off("the startd does not say which job that is");
    if (name.slot)
        return act_refuse("that run of the job is not in that slot");
    return act_refuse("no running job or busy slot here is called \"%s\"", name.name);
}

/* A sample of our own would not do here: `classad` works from collectd's figures too. */
static enum act_outcome find_measured_job(struct act *act, struct job_name name) {
    const char *peak = act_variable("SLOTMEM_PEAK_BYTES");
    for (double deadline = clock_uptime() + CATCH_UP_SECONDS;; clock_pause(0.1)) {
        json_auto_t *snapshot = collectd_snapshot(act);
        bool fresh = heartbeat_freshness(snapshot) == SAMPLE_FRESH;
        enum act_outcome found = fresh ? take_job(act, snapshot, name) : ACT_PUT_OFF;
        if (found == ACT_PROCEED && peak && act->job.value[SLOT_PEAK] + 1 < strtod(peak, NULL))
            found = ACT_PUT_OFF;
        if (found == ACT_PROCEED || found == ACT_BAD_USAGE)
            return found;
        if (clock_uptime() >= deadline)
            return found == ACT_REFUSED ? report_absence(snapshot, name)
                                        : act_report(found, "collectd has no recent measurement");
    }
}

/* A sample of our own is the last resort, since it costs much when memory is short. An old
 * snapshot will do for an exact name, because a starter that still lives has the same job. */
static enum act_outcome find_job(struct act *act, struct job_name name) {
    json_auto_t *stored = collectd_snapshot(act);
    bool usable = name.slot || heartbeat_freshness(stored) == SAMPLE_FRESH;
    enum act_outcome found = usable ? take_job(act, stored, name) : ACT_REFUSED;
    if (found != ACT_REFUSED)
        return found;
    json_auto_t *sampled = cli_snapshot(cli_sampler());
    found = take_job(act, sampled, name);
    return found == ACT_REFUSED ? report_absence(sampled, name) : found;
}

/* These are the refusals that all actions share. */
static enum act_outcome choose_target(const struct act_steps *steps, struct act *act) {
    const char *slot = act_variable("SLOTMEM_SLOT");
    const char *job = act_variable("SLOTMEM_GLOBAL_JOB_ID");
    if (steps->stops_jobs && act_variable("SLOTMEM_FORECAST"))
        return act_refuse("a forecast never stops a job");
    if (steps->target == ON_NODE && slot)
        return act_refuse("%s is for an alert on the node, not on one job", steps->noun);
    if (steps->target == ON_NODE || steps->target == ON_ANYTHING)
        return ACT_PROCEED;
    if (act_given.from_alert && !(slot && job))
        return act_refuse("this acts on one job, and needs SLOTMEM_SLOT and SLOTMEM_GLOBAL_JOB_ID");
    if (!act_given.from_alert) {
        slot = act_given.second ? act_given.first : NULL;
        job = act_given.second ? act_given.second : act_given.first;
    }
    if (!job || !job[0] || (slot && !slot[0]) || (act_given.from_alert && act_given.first))
        return act_report(ACT_BAD_USAGE, "name one job: by its id, its slot, or --from-alert");
    const char *starter = act_variable("SLOTMEM_STARTER_PID");
    struct job_name name = {job, slot, starter ? (pid_t)strtol(starter, NULL, 10) : 0};
    return steps->target == ON_JOB ? find_job(act, name) : find_measured_job(act, name);
}

int act_run(struct act_steps steps) {
    static const int EXIT_STATUS[] = {
        [ACT_FAILED] = EXIT_FAILURE,      [ACT_BAD_USAGE] = EXIT_USAGE,
        [ACT_PUT_OFF] = SCRIPT_TRY_LATER, [ACT_PUT_OFF_BRIEFLY] = SCRIPT_TRY_LATER,
        [ACT_REFUSED] = SCRIPT_REFUSES,
    };
    struct act act = {.condor = {{.as_caller = true}, .timeout_seconds = TOOL_TIMEOUT_SECONDS}};
    int error = host_open(&act.host, "");
    act.marks = (struct marks){cli_run_dir(), act.host.boot_id};
    enum act_outcome outcome =
        error ? act_fail("cannot open /proc: %s", strerror(-error)) : choose_target(&steps, &act);
    if (outcome == ACT_PROCEED && steps.check)
        outcome = steps.check(&act);
    if (outcome == ACT_PROCEED)
        outcome = steps.perform(&act);
    file_close(&act.host.proc);
    return EXIT_STATUS[outcome];
}
