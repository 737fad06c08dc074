#include "cli/act.h"

#include "store/heartbeat.h"
#include "store/snapshot.h"

/* collectd writes its snapshot about once a second at most, so an action can be ahead of it. */
static const double CATCH_UP_SECONDS = 2;

/* HTCondor's tools are slow to start on a node that is out of memory. */
static const double TOOL_TIMEOUT_SECONDS = 30;

struct act act;

const char *act_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

void act_end(int status, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_line(line, sizeof line, line);
    if (status == EXIT_FAILURE || status == EXIT_USAGE)
        log_line(LOG_ERR, "%s", line);
    else
        puts(line);
    cli_exit(status);
}

void act_end_with(struct result result) {
    static const int STATUSES[] = {[RESULT_FAILED] = EXIT_FAILURE,
                                   [RESULT_PUT_OFF] = SCRIPT_TRY_LATER,
                                   [RESULT_RETRY_SOON] = SCRIPT_TRY_LATER,
                                   [RESULT_REFUSED] = SCRIPT_REFUSES};
    if (result.kind == RESULT_RETRY_SOON && act_variable("SLOTMEM_ACTION"))
        puts(SCRIPT_RETRY_SOON);
    act_end(STATUSES[result.kind], "%s", result.text);
}

static bool job_runs(void) {
    return proc_is_alive(act.host.proc, act.job.who.starter, act.job.who.starter_ticks);
}

/* An action takes one job or none. A cluster is not a job, even while only one of them runs. */
static bool take_job(const json_t *snapshot, struct job_name name) {
    struct matches matches = target_match(snapshot, name);
    if (matches.by_cluster || matches.count > 1)
        act_end(EXIT_USAGE, "\"%s\" names %s; give a slot or a global job id:%s", name.name,
                matches.by_cluster ? "a cluster" : "several schedds' jobs", matches.choices);
    act.job = target_from(snapshot, matches.slot);
    return matches.count && job_runs();
}

static json_t *collectd_snapshot(void) {
    return document_load_for_boot(paths_run_dir(), SNAPSHOT_FILE, act.host.boot_id, false);
}

static _Noreturn void report_absence(const json_t *snapshot, struct job_name name) {
    if (!target_list_is_complete(snapshot))
        act_put_off("the startd does not say which job that is");
    if (name.slot)
        act_refuse("that run of the job is not in that slot");
    act_refuse("no running job or busy slot here is called \"%s\"", name.name);
}

/* A sample of our own would not do here: `classad` works from collectd's figures too. */
static void find_measured_job(struct job_name name) {
    const char *peak = act_variable("SLOTMEM_PEAK_BYTES");
    for (double deadline = clock_uptime() + CATCH_UP_SECONDS;; clock_pause(0.1)) {
        json_auto_t *snapshot = collectd_snapshot();
        bool fresh = heartbeat_freshness(snapshot) == SAMPLE_FRESH;
        bool found = fresh && take_job(snapshot, name);
        bool behind_alert = peak && act.job.value[SLOT_PEAK] + 1 < strtod(peak, NULL);
        if (found && !behind_alert)
            return;
        if (clock_uptime() < deadline)
            continue;
        if (fresh && !found)
            report_absence(snapshot, name);
        act_put_off("collectd has no recent measurement");
    }
}

/* A sample of our own is the last resort, since it costs much when memory is short. An old
 * snapshot will do for an exact name, because a starter that still lives has the same job. */
static void find_job(struct job_name name) {
    json_auto_t *stored = collectd_snapshot();
    if ((name.slot || heartbeat_freshness(stored) == SAMPLE_FRESH) && take_job(stored, name))
        return;
    json_auto_t *sampled = this_node_snapshot(this_node_sampler());
    if (!take_job(sampled, name))
        report_absence(sampled, name);
}

static struct job_name given_job(void) {
    struct job_name name = {.name = act.first_operand};
    if (act.from_alert)
        name = (struct job_name){act_variable("SLOTMEM_GLOBAL_JOB_ID"),
                                 .slot = act_variable("SLOTMEM_SLOT")};
    if (act.from_alert && !(name.slot && name.name))
        act_refuse("this acts on one job, and needs SLOTMEM_SLOT and SLOTMEM_GLOBAL_JOB_ID");
    if (!name.name || !name.name[0] || (act.from_alert && act.first_operand))
        act_end(EXIT_USAGE, "name one job: by its id, its slot, or --from-alert");
    const char *starter = act_variable("SLOTMEM_STARTER_PID");
    name.starter = starter ? (pid_t)strtol(starter, NULL, 10) : 0;
    return name;
}

void act_run(struct act_steps steps) {
    int error = host_open(&act.host, "");
    if (error)
        act_fail("cannot open /proc: %s", strerror(-error));
    act.tags = (struct tags){paths_run_dir(), act.host.boot_id};
    act.condor = (struct condor){.as_caller = true, .timeout_seconds = TOOL_TIMEOUT_SECONDS};

    if (steps.stops_jobs && act_variable("SLOTMEM_FORECAST"))
        act_refuse("a forecast never stops a job");
    if (steps.target == ON_NODE && act_variable("SLOTMEM_SLOT"))
        act_refuse("%s is for an alert on the node, not on one job", steps.noun);
    if (steps.target == ON_JOB)
        find_job(given_job());
    if (steps.target == ON_MEASURED_JOB)
        find_measured_job(given_job());
    if (steps.check)
        steps.check();
    steps.perform();
    cli_exit(EXIT_SUCCESS);
}
