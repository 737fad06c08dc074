/* The cheap counters of every job's processes. account/share.h has the method. */
#include "base/file.h"
#include "sample/steps.h"

#include <errno.h>

/* A process that sleeps can still lose pages, so each is read once in so many samples. */
enum { REFRESH_SAMPLES = 64 };

static int open_member(const struct sampler *sampler, const struct process *process) {
    return process->headless ? scan_open(sampler->host.proc, process)
                             : proc_open(sampler->host.proc, process->pid);
}

/* The starter's child is in the namespace that HTCondor built, and runs as the job's user. */
static void learn_from_first_process(const struct sampler *sampler, struct job *job,
                                     const struct process *process, int handle) {
    uint64_t namespace;
    job->uid = process->uid;
    job->wants_cgroup = true;
    job->launched_at = proc_ticks_to_seconds(process->start_ticks);
    if (!job->mount_namespace && !mounts_namespace(handle, &namespace) &&
        namespace != sampler->host.mount_namespace &&
        (!sampler->live || mounts_built_by_root(sampler->host.proc, handle) == 1))
        job->mount_namespace = namespace;
}

static void follow(struct sampler *sampler, struct job *job, struct process *process) {
    bool first = !process->counted && job->state == JOB_RUNNING &&
                 process->parent == job->subject.who.starter;
    AUTO_CLOSE int handle = -1;
    struct proc_status status;
    int error;
    if (first || process->headless) {
        handle = open_member(sampler, process);
        error = handle < 0 ? handle : proc_read_status(handle, &status);
    } else { /* Most looks need just the one file. */
        error = proc_read_status_of(sampler->host.proc, process->pid, &status);
    }
    if (error && error != -ESRCH) {
        process->unreadable = !sampler_ran_short(sampler, error);
        process->stale = true;
        return;
    }
    process->stale = false;
    process->exiting = error || !status.has_memory;
    if (process->exiting) {
        job->doubt += share_end(&process->share);
        process->counted = false;
        return;
    }
    if (!status.uid && !process->via_root && process->parent != job->subject.who.starter)
        process->via_root = sampler->ledger.changed = true;
    if (process->uid != status.uid || !process->counted)
        process->foreign = process->via_root && status.uid &&
                           judge_is_jobs_user(sampler, job, status.uid) != TRUTH_YES;
    process->uid = status.uid;
    process->unreadable = !sampler->host.can_inspect || process->denied;
    if (!process_is_billed(process))
        return;
    struct pages mapped = {status.anon_bytes, status.shmem_bytes, status.swap_bytes,
                           status.huge_bytes};
    if (process->counted) {
        job->doubt += share_follow(&process->share, mapped, process->new_faults);
    } else {
        job->doubt += share_begin(&process->share, mapped, process->forked);
        if (first)
            learn_from_first_process(sampler, job, process, handle);
    }
    process->counted = job->stirred = true;
    process->new_faults = 0;
}

void measure_process(struct sampler *sampler, struct process *process) {
    struct job *job = ledger_job(&sampler->ledger, process->job);
    if (job && !process->defunct)
        follow(sampler, job, process);
}

/* Files in the job's own /dev/shm take memory, mapped or not. A cgroup counts them by itself. */
void measure_private_shm(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    VEC_EACH (job, &ledger->jobs) {
        bool wanted = job->mount_namespace && !job->cgroup.readable && sampler->live;
        bool due = (job->ran && (sampler->shmem_moved || !job->shm_measured)) ||
                   sampler->swap_moved || (sampler->samples + job->serial) % REFRESH_SAMPLES == 0;
        job->shm_tries = wanted && due ? 3 : 0;
        if (!wanted || due)
            job->private_shm_bytes = 0;
        job->ran &= !due;
        job->shm_measured |= wanted && due;
    }
    struct job *job = NULL;
    VEC_EACH (process, &ledger->processes) {
        if (!process_is_billed(process) || process->defunct)
            continue;
        if (!job || job->serial != process->job)
            job = ledger_job(ledger, process->job);
        if (!job || !job->shm_tries)
            continue;
        AUTO_CLOSE int handle = open_member(sampler, process);
        int64_t bytes = 0;
        int error = handle < 0 ? handle
                               : mounts_private_shm(sampler->host.proc, handle,
                                                    job->mount_namespace, &bytes);
        job->ran = sampler_ran_short(sampler, error);
        job->private_shm_bytes = (double)bytes;
        job->shm_tries = error ? job->shm_tries - 1 : 0;
    }
}

void measure_counters(struct sampler *sampler) {
    VEC_EACH (process, &sampler->ledger.processes) {
        struct job *job = process->ran ? ledger_job(&sampler->ledger, process->job) : NULL;
        if (job)
            job->ran = job->stirred = true;
        bool due = sampler->swap_moved ||
                   (sampler->samples + (uint64_t)process->pid) % REFRESH_SAMPLES == 0;
        if (process->standing == STANDING_MEMBER && (process->stale || !process->counted || due))
            measure_process(sampler, process);
    }
}
