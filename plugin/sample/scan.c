#include "sample/scan.h"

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
    process->stale |= stat->faults != process->faults || process->headless ||
                      stat->resident_pages != process->resident_pages;
    process->new_faults += (uint32_t)(stat->faults - process->faults);
    process->faults = stat->faults;
    process->resident_pages = stat->resident_pages;
    if (has_execed || process->defunct)
        ledger_end_pss(ledger, process);
    bool young = ledger->now - proc_ticks_to_seconds(stat->start_ticks) < YOUNG_SECONDS;
    if (stat->kernel_thread) {
        process->role = ROLE_KERNEL;
        process->verdict.kind = VERDICT_UNRELATED;
    } else if (!process->role && !process->verdict.job && (renamed || has_execed || young)) {
        process->verdict = (struct verdict){0};
    }
    process->searched &= !renamed && !has_execed;
}

/* Brings a listed process up to date. The record is empty (pid 0) if the PID is new. */
static int look_at(int proc, struct ledger *ledger, const struct proc_entry *entry,
                   struct process *process) {
    bool same = process->pid && process->inode == entry->inode;
    process->ran = false;
    if (same && process->role == ROLE_KERNEL)
        return 0;
    /* A process that has not run has not changed. The clock is read first, so none is missed. */
    uint64_t cpu = proc_cpu_nanoseconds(entry->pid);
    if (same && cpu && cpu == process->cpu_nanoseconds)
        return 0;
    struct proc_stat stat;
    int error = proc_read_stat_of(proc, entry->pid, &stat);
    if (error)
        return error;
    if (!process->pid || process->start_ticks != stat.start_ticks) {
        ledger_end_pss(ledger, process);
        *process = (struct process){
            .pid = entry->pid, .uid = UNKNOWN_UID, .start_ticks = stat.start_ticks};
    }
    process->inode = entry->inode;
    process->stuck &= !cpu;
    process->ran = true;
    process->cpu_nanoseconds = cpu;
    take_stat(ledger, process, &stat);
    return 0;
}

static int merge_listing(int proc, const proc_entries *listing, struct ledger *ledger) {
    size_t known = ledger->processes.count;
    size_t next = 0;
    bool ordered = true;
    int failure = 0;
    VEC_EACH (entry, listing) {
        while (next < known && ledger->processes.at[next].pid < entry->pid)
            ledger->processes.at[next++].gone = true;
        int error;
        if (next < known && ledger->processes.at[next].pid == entry->pid) {
            struct process *process = &ledger->processes.at[next++];
            error = look_at(proc, ledger, entry, process);
            process->gone = error == -ESRCH;
        } else {
            struct process found = {0};
            error = look_at(proc, ledger, entry, &found);
            if (!error && !VEC_ADD(&ledger->processes, found))
                error = -ENOMEM;
            ordered &= error || next == known;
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

void scan_processes(struct scan *scan, struct pass *pass, struct ledger *ledger) {
    int error = proc_list(pass->host->proc, &scan->listing);
    if (!error && (!scan->listing.count || scan->listing.at[0].pid != 1))
        error = -EPERM;
    if (!error)
        error = merge_listing(pass->host->proc, &scan->listing, ledger);
    ledger->processes_known = !error;
    VEC_EACH (process, &ledger->processes)
        if (process->gone)
            ledger_end_pss(ledger, process);
    bool hidden = error == -EPERM || error == -EACCES;
    if (hidden)
        LOG_ONCE(&scan->said_hidden, LOG_WARNING,
                 "/proc hides other users' processes (hidepid), so jobs' values are unknown: run "
                 "as root with CAP_SYS_PTRACE and without ProtectProc");
    else if (error)
        pass->shortage = error;
    scan->said_hidden = hidden;
}
