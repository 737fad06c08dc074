/* The stages of a sample. The node goes on while it is read, and a sample can stall between any two
 * reads. So what is concluded from two sources must hold in either order, or be put right later. */
#include "sample/sampler.h"

#include "account/programs.h"
#include "account/totals.h"
#include "sample/escapes.h"
#include "sample/judge.h"
#include "sample/sessions.h"
#include "sample/users.h"

const struct sampler_options SAMPLER_DEFAULTS = {
    .root = "",
    .uptime = clock_uptime,
    .reserve = {0.05, .is_share = true},
    .smallest_request = {.number = GIB},
};

static const double PATIENT_STARTD_SECONDS = 10;

int sampler_open(struct sampler *sampler, const struct sampler_options *options) {
    *sampler = (struct sampler){
        .options = *options,
        .pass = {&sampler->host, options->uptime, .patient = options->patient},
        .startd.asked_at = -INFINITY,
        .startd.config.base_cgroup = DEFAULT_BASE_CGROUP,
        .oom.log = -1,
        .oom_kills.watch.log = -1,
        .shm.listed_at = -INFINITY,
        .first_full_look_at = INFINITY,
    };
    values_forget(sampler->ledger.node.value);
    int error = host_open(&sampler->host, options->root);
    if (!error)
        node_open();
    return error;
}

void sampler_close(struct sampler *sampler) {
    last_peaks_close(&sampler->last_peaks);
    exact_close(&sampler->read_budgets);
    task_release(&sampler->startd.question);
    task_release(&sampler->user_lookup);
    task_release(&sampler->hints.task);
    task_release(&sampler->shm.task);
    pass_close(&sampler->pass);
    ledger_free(&sampler->ledger);
    VEC_FREE(&sampler->scan.listing);
    VEC_FREE(&sampler->layout.execute);
    VEC_FREE(&sampler->cgroup_bases);
    VEC_FREE(&sampler->startd.slots);
    file_close(&sampler->oom.log);
    oom_kills_close(&sampler->oom_kills);
    file_close(&sampler->host.proc);
    node_close();
}

/* From HTCondor: the jobs' names and sizes, and the history of those that have ended. */
static void hear_htcondor(struct sampler *sampler, struct pass *pass, struct ledger *ledger) {
    startd_query_collect(&sampler->startd, &sampler->layout, pass, ledger);
    endings_read_history(&sampler->endings, sampler->startd.config.history_file, pass);
}

/* From /proc: which processes there are, and the users and counters of those in jobs. */
static void read_processes(struct sampler *sampler, struct pass *pass, struct ledger *ledger) {
    scan_processes(&sampler->scan, pass, ledger);
    measure_node(&sampler->moved, pass, ledger);
    measure_counters(&sampler->moved, pass, ledger);
}

/* From those processes: a verdict on each, and on each job. */
static void judge(struct sampler *sampler, struct pass *pass, struct ledger *ledger) {
    judge_all(pass, &sampler->layout, ledger);
    hints_search(&sampler->hints, &sampler->layout, pass, ledger);
    bool has_execute = sampler->layout.execute.count;
    bool has_htcondor = has_execute || sampler->startd.pid;
    ledger->leftovers_known =
        ledger->processes_known &&
        (has_htcondor ? has_execute && pass->host->can_inspect : sampler->startd.config_current);
    if (ledger->processes_known && has_htcondor && !pass->host->can_inspect)
        LOG_ONCE(&sampler->said_unprivileged, LOG_WARNING,
                 "cannot look into other users' processes, so their memory is unknown: run as "
                 "root, with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

void sampler_run_oom_kills(struct sampler *sampler) {
    oom_kills_update(&sampler->oom_kills,
                     &(struct oom_sources){&sampler->layout, &sampler->startd, &sampler->last_peaks,
                                           &sampler->pass, &sampler->ledger});
}

/* From the kernel's log, the history and cgroups' last readings: how each job has ended. */
static void settle_endings(struct sampler *sampler, struct pass *pass, struct ledger *ledger) {
    const struct startd_link *startd = &sampler->startd;
    sampler_run_oom_kills(sampler);
    oom_read_log(&sampler->oom, &sampler->layout, pass, ledger);
    endings_take_history(&sampler->endings,
                         startd->config.history_file[0] || !startd->config_current, pass, ledger);
    last_peaks_take(&sampler->last_peaks, &sampler->layout, pass, ledger);
}

/* From cgroups, exact reads and shared memory: what each job holds. */
static void measure_jobs(struct sampler *sampler, struct pass *pass, struct ledger *ledger) {
    cgroups_update(&sampler->cgroup_bases, &sampler->layout, sampler->startd.pid, pass, ledger);
    last_peaks_watch(&sampler->last_peaks, &sampler->cgroup_bases, ledger);
    sessions_read(pass, ledger);
    measure_private_shm(&sampler->moved, pass, ledger);
    totals_gather(ledger);
    memfds_measure(&sampler->memfds, &sampler->moved, pass, ledger);
    exact_measure(&sampler->read_budgets, &sampler->moved, pass, ledger);
    if (escapes_find(pass, ledger))
        totals_gather(ledger);
    ledger->leftovers_known &= segments_update(pass, ledger);
    totals_gather_segments(ledger);
    segments_list_files(&sampler->shm, pass, ledger);
    users_name(&sampler->user_lookup, pass, ledger);
}

/* Just after the start, an ended job's processes are not yet proven leftover. Until they can be,
 * the leftovers are unknown, and not zero. */
static bool first_leftovers_settling(const struct sampler *sampler) {
    return VEC_FIND(
        job, &sampler->ledger.jobs,
        job->state == JOB_ENDING && job->ending.at <= sampler->first_full_look_at &&
            (job->totals.holds.live || job->totals.holds.segments || job->cgroup.readable));
}

/* From all of that: the values of each job, each owner and the node. */
static void compute(struct sampler *sampler, const struct pass *pass, struct ledger *ledger) {
    VEC_KEEP(process, &ledger->processes, !process->gone);
    if (pass->shortage) {
        LOG_ONCE(&sampler->said_shortage, LOG_WARNING,
                 "cannot read the processes, so jobs' values are unknown for now: %s",
                 file_problem(pass->shortage));
        ledger->processes_known = ledger->leftovers_known = false;
    }
    sampler->said_shortage = pass->shortage;
    if (ledger->leftovers_known)
        sampler->first_full_look_at = fmin(sampler->first_full_look_at, pass->now);
    ledger->leftovers_known &= !first_leftovers_settling(sampler);
    startd_query_sum_slots(&sampler->startd, sampler->options.smallest_request, ledger);
    availability_locate(&sampler->availability, pass->host, sampler->startd.pid,
                        sampler->startd.config.base_cgroup, ledger);
    availability_update(&sampler->availability, pass->host, &sampler->moved.memory, ledger);
    totals_compute(ledger, sampler->options.reserve);
    programs_compute(ledger);
    if (ledger->program_names.count == MAX_PROGRAM_NAMES)
        LOG_ONCE(&sampler->said_names_spent, LOG_NOTICE,
                 "%d program names are in use; until a restart, new ones count under \"%s\"",
                 MAX_PROGRAM_NAMES, REST_OF_PROGRAMS);
}

void sampler_run(struct sampler *sampler, double wall) {
    struct pass *pass = &sampler->pass;
    struct ledger *ledger = &sampler->ledger;
    pass_begin(pass, wall);
    ledger->now = pass->now;
    endings_forget(ledger);
    hear_htcondor(sampler, pass, ledger);
    read_processes(sampler, pass, ledger);
    judge(sampler, pass, ledger);
    settle_endings(sampler, pass, ledger);
    measure_jobs(sampler, pass, ledger);
    compute(sampler, pass, ledger);
    startd_query_ask(&sampler->startd, &sampler->host, ledger);
    ledger->node.value[NODE_SAMPLE_SECONDS] = pass->uptime() - pass->now;
}

struct job *sampler_run_job(struct sampler *sampler, uint32_t serial) {
    struct ledger *ledger = &sampler->ledger;
    struct job *job = ledger_job(ledger, serial);
    if (!job || job->state != JOB_RUNNING || !job->cgroup.readable)
        return NULL;
    cgroups_read_job(&sampler->pass, ledger, job);
    if (!job->cgroup.readable)
        return NULL;
    struct node_memory memory = node_read_memory(sampler->host.proc);
    availability_update(&sampler->availability, &sampler->host, &memory, ledger);
    totals_compute_job(ledger, job, sampler->options.reserve, sampler->pass.uptime());
    return job;
}

void sampler_run_to_rest(struct sampler *sampler) {
    sampler_run(sampler, clock_wall());
    task_result(sampler->startd.question, PATIENT_STARTD_SECONDS);
    sampler_run(sampler, clock_wall());
    if (!first_leftovers_settling(sampler))
        return;
    clock_pause(SETTLE_SECONDS);
    sampler_run(sampler, clock_wall());
}
