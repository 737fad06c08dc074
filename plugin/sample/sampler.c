#include "account/programs.h"
#include "account/totals.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/node.h"
#include "sample/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>

const struct sampler_options SAMPLER_DEFAULTS = {
    .root = "",
    .reserve = {0.05, .is_share = true},
    .smallest_request = {.number = GIB},
};

static const double PATIENT_STARTD_SECONDS = 10;

int sampler_open(struct sampler *sampler, const struct sampler_options *options) {
    *sampler = (struct sampler){
        .options = *options,
        .live = !options->root[0],
        .oom_log = -1,
        .lazy_pages = NAN,
        .first_full_look_at = INFINITY,
        .files_listed_at = -INFINITY,
        .startd = {.asked_at = -INFINITY},
    };
    int error = host_open(&sampler->host, options->root);
    if (error)
        return error;
    values_forget(sampler->ledger.node.value);
    if (sampler->live)
        node_open();
    return 0;
}

void sampler_close(struct sampler *sampler) {
    VEC_EACH (job, &sampler->ledger.jobs)
        task_release(&job->exact_read);
    task_release(&sampler->startd.question);
    task_release(&sampler->naming);
    task_release(&sampler->searching);
    task_release(&sampler->listing_files);
    for (size_t i = 0; i < MAX_LEFT_BEHIND; i++)
        task_release(&sampler->left_behind[i]);
    ledger_free(&sampler->ledger);
    VEC_FREE(&sampler->listing);
    VEC_FREE(&sampler->ended.entries);
    VEC_FREE(&sampler->execute);
    VEC_FREE(&sampler->cgroup_bases);
    VEC_FREE(&sampler->startd.slots);
    VEC_FREE(&sampler->startd.config.execute);
    file_close(&sampler->oom_log);
    file_close(&sampler->host.proc);
    if (sampler->live)
        node_close();
}

double sampler_clock(const struct sampler *sampler) {
    return sampler->live ? clock_uptime() : sampler->ledger.now;
}

bool sampler_ran_short(struct sampler *sampler, ssize_t error) {
    if (file_is_shortage(error))
        sampler->shortage = (int)error;
    return file_is_shortage(error);
}

static void read_node(struct sampler *sampler) {
    double *node = sampler->ledger.node.value;
    struct node_memory memory = node_read_memory(sampler->host.proc, sampler->live);
    sampler->swap_moved = fabs(memory.swap_free_bytes - node[NODE_SWAP_FREE]) > MIB;
    sampler->shmem_moved = memory.shmem_bytes != sampler->shmem_bytes;
    sampler->shmem_bytes = memory.shmem_bytes;
    if (memory.lazy_pages != sampler->lazy_pages)
        sampler->lazy_pages_moved_at = sampler->ledger.now;
    sampler->lazy_pages = memory.lazy_pages;
    node[NODE_TOTAL] = memory.total_bytes;
    node[NODE_AVAILABLE] = memory.available_bytes;
    node[NODE_SWAP_TOTAL] = memory.swap_total_bytes;
    node[NODE_SWAP_FREE] = memory.swap_free_bytes;
    node[NODE_STALL] = memory.stall_ratio;
}

static bool holds_anything(const struct job *job) {
    return job->holds.live || job->holds.segment_bytes > 0 || job->cgroup.readable;
}

/* What was found at the first full look has yet to settle, and until then is not "none". */
static bool first_leftovers_settling(const struct sampler *sampler) {
    VEC_EACH (job, &sampler->ledger.jobs)
        if (job->state == JOB_ENDING && holds_anything(job) &&
            job->ended_at <= sampler->first_full_look_at)
            return true;
    return false;
}

static void compute(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    if (sampler->shortage) {
        LOG_ONCE(&sampler->said.shortage, LOG_WARNING,
                 "cannot read the processes, so jobs' values are unknown for now: %s",
                 file_problem(sampler->shortage));
        ledger->processes_known = ledger->leftovers_known = false;
    }
    sampler->said.shortage = sampler->shortage;
    if (ledger->leftovers_known)
        sampler->first_full_look_at = fmin(sampler->first_full_look_at, ledger->now);
    ledger->leftovers_known &= !first_leftovers_settling(sampler);
    inquiry_sum_slots(sampler);
    totals_compute(ledger, sampler->options.reserve);
    programs_compute(ledger);
    if (ledger->program_names.count == MAX_PROGRAM_NAMES)
        LOG_ONCE(&sampler->said.names_spent, LOG_NOTICE,
                 "%d program names are in use; until a restart, new ones count under \"%s\"",
                 MAX_PROGRAM_NAMES, REST_OF_PROGRAMS);
}

void sampler_begin(struct sampler *sampler, double now, double wall) {
    struct ledger *ledger = &sampler->ledger;
    if (!sampler->samples++) {
        ledger->now = now;
        sampler->history.since_wall = wall;
    }
    sampler->elapsed = now - ledger->now;
    sampler->wall = wall;
    sampler->shortage = 0;
    ledger->now = now;
}

sample_step *const SAMPLE_STEPS[] = {
    sampler_begin_waits,
    endings_forget,
    inquiry_collect,
    endings_read_history,
    scan_processes,
    judge_processes,
    segments_update,
    oom_read_log,
    scan_sweep,
    suspects_search,
    endings_take_history,
    endings_advance,
    read_node,
    measure_counters,
    cgroups_update,
    measure_private_shm,
    measure_exactly,
    segments_look_again,
    escapes_find,
    segments_list_files,
    users_name,
    compute,
    inquiry_ask,
    NULL,
};

void sampler_run(struct sampler *sampler, double now, double wall) {
    double began = clock_uptime();
    sampler_begin(sampler, now, wall);
    for (sample_step *const *step = SAMPLE_STEPS; *step; step++)
        (*step)(sampler);
    sampler->ledger.node.value[NODE_SAMPLE_SECONDS] = clock_uptime() - began;
}

void sampler_run_to_rest(struct sampler *sampler) {
    sampler_run(sampler, clock_uptime(), clock_wall());
    task_result(sampler->startd.question, PATIENT_STARTD_SECONDS);
    sampler_run(sampler, clock_uptime(), clock_wall());
    if (!first_leftovers_settling(sampler))
        return;
    clock_pause(SETTLE_SECONDS);
    sampler_run(sampler, clock_uptime(), clock_wall());
}
