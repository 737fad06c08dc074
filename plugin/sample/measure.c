#include "sample/measure.h"

#include "account/peak.h"
#include "sample/scan.h"

#include <sys/param.h>

/* A process that sleeps can still lose pages, so each is read once in so many samples. */
enum { REFRESH_SAMPLES = 64 };

void measure_node(struct movement *moved, const struct pass *pass, struct ledger *ledger) {
    struct node_memory memory = node_read_memory(pass->host->proc);
    moved->swap = fabs(memory.swap_free_bytes - moved->memory.swap_free_bytes) > MIB;
    moved->shmem_drift += fabs(memory.shmem_bytes - moved->memory.shmem_bytes);
    moved->shmem = !(moved->shmem_drift < MIB);
    if (moved->shmem)
        moved->shmem_drift = 0;
    if (pass->number == 1 || memory.lazy_pages != moved->memory.lazy_pages)
        moved->lazy_pages_at = pass->now;
    ledger->huge_faults =
        pass->number == 1 ? 0 : fmax(memory.huge_faults - moved->memory.huge_faults, 0);
    moved->memory = memory;
    double *node = ledger->node.value;
    node[NODE_TOTAL] = memory.total_bytes;
    node[NODE_SWAP_TOTAL] = memory.swap_total_bytes;
    node[NODE_SWAP_FREE] = memory.swap_free_bytes;
    node[NODE_STALL] = memory.stall_ratio;
}

int measure_read_status(struct pass *pass, struct process *process, struct proc_status *out) {
    AUTO_CLOSE int thread = process->headless ? scan_open(pass->host->proc, process) : -1;
    int error = !process->headless ? proc_read_status_of(pass->host->proc, process->pid, out)
                : thread < 0       ? thread
                                   : proc_read_status(thread, out);
    if (error)
        return error;
    process->new_user |= process->uid != out->uid;
    process->uid = out->uid;
    return 0;
}

void measure_take_status(const struct pass *pass, struct ledger *ledger, struct process *process,
                         const struct proc_status *status) {
    struct job *job = ledger_job(ledger, process->verdict.job);
    process->stale = false;
    process->exiting = !status->has_memory;
    process->unreadable = status->has_memory && (!pass->host->can_inspect || process->denied);
    if (!job || process->exiting || process->uid == 0) {
        ledger_end_pss(ledger, process);
        return;
    }
    /* After a restart, the peak from before is better than one guess at the process's whole life.
     */
    if (pass->number > 1 || isnan(job->subject.value[SLOT_PEAK]))
        peak_take_status(job, process, status, ledger->huge_faults);
    process->highest_bytes = status->peak_bytes;
    process->other_bytes = status->file_bytes + status->shmem_bytes;
    struct pages mapped = {status->anon_bytes, status->shmem_bytes, status->swap_bytes,
                           status->huge_bytes, MIN(status->locked_bytes, status->file_bytes)};
    job->usage.uncertainty += process->counted
                                  ? pss_follow(&process->pss, mapped, process->new_faults)
                                  : pss_begin(&process->pss, mapped, process->forked);
    process->table_bytes = status->table_bytes;
    process->counted = job->usage.changed = true;
    process->new_faults = 0;
    job->usage.ran |= process->ran;
    job->usage.memfds.ran |= process->ran;
}

void measure_process(struct pass *pass, struct ledger *ledger, struct process *process) {
    struct proc_status status = {0};
    int error = measure_read_status(pass, process, &status);
    if (error && error != -ESRCH) {
        process->unreadable = !pass_ran_short(pass, error);
        process->stale = true;
        return;
    }
    measure_take_status(pass, ledger, process, &status);
}

void measure_counters(const struct movement *moved, struct pass *pass, struct ledger *ledger) {
    VEC_EACH (process, &ledger->processes) {
        if (!process->verdict.job || process->gone)
            continue;
        struct job *job = process->ran ? ledger_job(ledger, process->verdict.job) : NULL;
        if (job)
            job->usage.ran = job->usage.changed = job->usage.memfds.ran = true;
        /* Unlocking a file shows in none of the counters that mark a process as stale. */
        bool due = process->stale || (process->ran && process->pss.own.locked) ||
                   !process->counted || moved->swap ||
                   (pass->number + (uint64_t)process->pid) % REFRESH_SAMPLES == 0;
        if (due && process->role == ROLE_NONE && !process->defunct)
            measure_process(pass, ledger, process);
    }
}

/* Files in the job's own /dev/shm take memory, mapped or not. A cgroup counts them by itself. */
void measure_private_shm(const struct movement *moved, struct pass *pass, struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs) {
        struct job_usage *usage = &job->usage;
        bool wanted = job->identity.mount_namespace && !job->cgroup.readable;
        bool due = (usage->ran && (moved->shmem || !usage->shm_measured)) || moved->swap ||
                   (pass->number + job->serial) % REFRESH_SAMPLES == 0;
        usage->shm_tries = wanted && due ? 3 : 0;
        if (!wanted || due)
            usage->private_shm_bytes = 0;
        usage->ran &= !due;
        usage->shm_measured |= wanted && due;
    }
    int proc = pass->host->proc;
    if (!VEC_FIND(job, &ledger->jobs, job->usage.shm_tries))
        return;
    VEC_EACH (process, &ledger->processes) {
        struct job *job = process->counted ? ledger_job(ledger, process->verdict.job) : NULL;
        if (!job || !job->usage.shm_tries)
            continue;
        AUTO_CLOSE int handle =
            process->headless ? scan_open(proc, process) : proc_open(proc, process->pid);
        int64_t bytes = 0;
        int error = handle < 0
                        ? handle
                        : mounts_private_shm(proc, handle, job->identity.mount_namespace, &bytes);
        job->usage.ran = pass_ran_short(pass, error);
        job->usage.private_shm_bytes = (double)bytes;
        job->usage.shm_tries = error ? job->usage.shm_tries - 1 : 0;
    }
}
