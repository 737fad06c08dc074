#include "base/file.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "sample/steps.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A process this young may still be on its way into a job's namespace, cgroup or user. */
static const double YOUNG_SECONDS = 10;

int scan_open(int proc, const struct process *process) {
    int handle = proc_open(proc, process->pid);
    if (handle < 0)
        return handle;
    struct proc_stat stat;
    int result = proc_read_stat(handle, &stat);
    if (!result && stat.start_ticks != process->start_ticks)
        result = -ESRCH;
    if (!result && !stat.zombie)
        return handle;
    if (!result)
        result = proc_open_live_thread(handle);
    close(handle);
    return result;
}

static void let_go(struct ledger *ledger, struct process *process) {
    struct job *job = process->counted ? ledger_job(ledger, process->job) : NULL;
    if (job) {
        job->doubt += share_end(&process->share);
        job->ran = true;
    }
    process->counted = false;
}

static void take_stat(struct ledger *ledger, struct process *process,
                      const struct proc_stat *stat) {
    char name[PROGRAM_SIZE] = {0};
    TEXT_LABEL(name, stat->name);
    bool has_execed = process->forked && !stat->forked;
    bool renamed = memcmp(name, process->name, sizeof name) != 0;
    memcpy(process->name, name, sizeof name);
    process->parent = stat->parent;
    process->forked = stat->forked;
    process->headless = stat->zombie && stat->threads > 1;
    process->defunct = stat->zombie && !process->headless;
    process->stale |= stat->faults != process->faults || process->headless || !process->uid ||
                      stat->resident_pages != process->resident_pages;
    process->new_faults += (uint32_t)(stat->faults - process->faults);
    process->faults = stat->faults;
    process->resident_pages = stat->resident_pages;
    if (has_execed || process->defunct)
        let_go(ledger, process);
    bool young = ledger->now - proc_ticks_to_seconds(stat->start_ticks) < YOUNG_SECONDS;
    if (stat->kernel_thread)
        process->standing = STANDING_KERNEL;
    else if (process->standing == STANDING_OUTSIDE && (renamed || has_execed || young))
        process->standing = STANDING_UNJUDGED;
    process->searched &= !renamed && !has_execed;
}

/* Brings a listed process up to date. The record is empty (pid 0) if the id is new to us. */
static int look_at(struct sampler *sampler, const struct proc_entry *entry,
                   struct process *process) {
    bool same = process->pid && process->inode == entry->inode && sampler->live;
    process->ran = false;
    if (same && process->standing == STANDING_KERNEL)
        return 0;
    /* A process that has not run has not changed. The clock is read first, so none is missed. */
    uint64_t cpu = sampler->live ? proc_cpu_nanoseconds(entry->pid) : 0;
    if (same && cpu && cpu == process->cpu_nanoseconds)
        return 0;
    struct proc_stat stat;
    int error = proc_read_stat_of(sampler->host.proc, entry->pid, &stat);
    if (error)
        return error;
    if (!process->pid || process->start_ticks != stat.start_ticks) {
        let_go(&sampler->ledger, process);
        *process = (struct process){
            .pid = entry->pid, .uid = UNKNOWN_UID, .start_ticks = stat.start_ticks};
    }
    process->inode = entry->inode;
    process->stuck &= !cpu;
    process->ran = true;
    process->cpu_nanoseconds = cpu;
    take_stat(&sampler->ledger, process, &stat);
    return 0;
}

static int merge_listing(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    size_t known = ledger->processes.count;
    size_t next = 0;
    bool ordered = true;
    int failure = 0;
    VEC_EACH (entry, &sampler->listing) {
        while (next < known && ledger->processes.at[next].pid < entry->pid)
            ledger->processes.at[next++].gone = true;
        int error;
        if (next < known && ledger->processes.at[next].pid == entry->pid) {
            struct process *process = &ledger->processes.at[next++];
            error = look_at(sampler, entry, process);
            process->gone = error == -ESRCH;
        } else {
            struct process found = {0};
            error = look_at(sampler, entry, &found);
            struct process *added = error ? NULL : VEC_PUSH(&ledger->processes);
            if (added)
                *added = found;
            else if (!error)
                error = -ENOMEM;
            ordered &= !added || next == known;
        }
        if (error && error != -ESRCH)
            failure = error;
    }
    while (next < known)
        ledger->processes.at[next++].gone = true;
    if (!ordered)
        ledger_sort_processes(ledger);
    return failure;
}

void scan_processes(struct sampler *sampler) {
    int error = proc_list(sampler->host.proc, &sampler->listing);
    if (!error && (!sampler->listing.count || sampler->listing.at[0].pid != 1))
        error = -EPERM;
    if (!error)
        error = merge_listing(sampler);
    sampler->ledger.processes_known = !error;
    if (sampler_ran_short(sampler, error))
        return;
    if (error == -EPERM || error == -EACCES)
        LOG_ONCE(&sampler->said.blind, LOG_WARNING,
                 "/proc hides other users' processes (hidepid), so jobs' values are unknown: run "
                 "as root with CAP_SYS_PTRACE and without ProtectProc");
    else if (error)
        LOG_ONCE(&sampler->said.blind, LOG_WARNING,
                 "cannot read the processes, so jobs' values are unknown for now: %s",
                 strerror(-error));
    else
        sampler->said.blind = false;
}

void scan_sweep(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    VEC_EACH (process, &ledger->processes)
        if (process->gone)
            let_go(ledger, process);
    VEC_KEEP(process, &ledger->processes, !process->gone);
}
