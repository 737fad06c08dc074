/* An environment or a working directory that points into a scratch directory. Anyone can set those,
 * so they make a suspect: shown, and nothing more. */
#include "base/file.h"
#include "base/task.h"
#include "sample/steps.h"

#include <fcntl.h>
#include <limits.h>

/* A search that takes this long is stuck on one process, and is given up. */
static const double STUCK_SECONDS = 60;

struct candidate {
    struct process process;
    bool suspect;
};

struct search {
    int proc;
    execute_dirs execute;
    VEC(struct candidate) candidates;
};

void suspects_join(struct sampler *sampler, struct process *process) {
    struct job *group = NULL;
    VEC_EACH (job, &sampler->ledger.jobs)
        if (job->state == JOB_SUSPECT && job->uid == process->uid)
            group = job;
    if (!group && !(group = ledger_add_job(&sampler->ledger, JOB_SUSPECT)))
        return;
    group->uid = process->uid;
    process->standing = STANDING_MEMBER;
    process->job = group->serial;
}

static bool in_scratch(const struct search *search, const char *path) {
    VEC_EACH (dir, &search->execute)
        if (scratch_starter(path, dir->path) || scratch_starter(path, dir->real_path))
            return true;
    return false;
}

static void run_search(void *data) {
    struct search *search = data;
    VEC_EACH (candidate, &search->candidates) {
        char path[PATH_MAX];
        AUTO_CLOSE int handle = scan_open(search->proc, &candidate->process);
        candidate->suspect =
            handle >= 0 &&
            ((!proc_read_link(handle, "cwd", path, sizeof path) && in_scratch(search, path)) ||
             (!proc_read_variable(handle, "_CONDOR_SCRATCH_DIR", path, sizeof path) &&
              in_scratch(search, path)));
    }
}

static void free_search(void *data) {
    struct search *search = data;
    file_close(&search->proc);
    VEC_FREE(&search->execute);
    VEC_FREE(&search->candidates);
    free(search);
}

static bool is_candidate(const struct process *process) {
    return process->standing == STANDING_OUTSIDE && process->uid != 0 && !process->searched &&
           !process->defunct;
}

static void start_search(struct sampler *sampler) {
    struct search *search = NULL;
    VEC_EACH (process, &sampler->ledger.processes) {
        if (!is_candidate(process) || (!search && !(search = calloc(1, sizeof *search))))
            continue;
        struct candidate *candidate = VEC_PUSH(&search->candidates);
        if (candidate)
            candidate->process = *process;
        process->searched = candidate;
    }
    if (!search)
        return;
    search->proc = fcntl(sampler->host.proc, F_DUPFD_CLOEXEC, 0);
    VEC_EACH (dir, &sampler->execute) {
        struct execute_dir *copy = VEC_PUSH(&search->execute);
        if (copy)
            *copy = *dir;
    }
    sampler->searching = task_start(run_search, free_search, search);
    sampler->searching_since = sampler->ledger.now;
}

static void take_search(struct sampler *sampler, const struct search *search) {
    if (!search)
        return;
    VEC_EACH (candidate, &search->candidates) {
        struct process *process = ledger_process(&sampler->ledger, candidate->process.pid);
        if (candidate->suspect && process && process->standing == STANDING_OUTSIDE &&
            process->start_ticks == candidate->process.start_ticks)
            suspects_join(sampler, process);
    }
    task_release(&sampler->searching);
}

void suspects_search(struct sampler *sampler) {
    take_search(sampler, task_result(sampler->searching, 0));
    if (sampler->ledger.now - sampler->searching_since > STUCK_SECONDS &&
        sampler_can_leave_behind(sampler))
        sampler_leave_behind(sampler, &sampler->searching);
    if (sampler->searching || !sampler->execute.count || !sampler->host.can_inspect)
        return;
    start_search(sampler);
    take_search(sampler, sampler_await(sampler, sampler->searching));
}
