#include "sample/exact_read.h"

bool exact_batch_add(struct exact_batch **batch, const struct pass *pass,
                     const struct ledger *ledger, uint32_t job, bool forks_only) {
    if (!*batch && (*batch = calloc(1, sizeof **batch))) {
        (*batch)->proc = fcntl(pass->host->proc, F_DUPFD_CLOEXEC, 0);
        (*batch)->seen_at = pass->now;
    }
    struct exact_read read = {job, .forks_only = forks_only};
    bool complete = *batch && (*batch)->proc >= 0;
    VEC_EACH (process, &ledger->processes)
        if (complete && process->verdict.job == job && process->counted && !process->stuck &&
            (!forks_only || process->pss.basis == PSS_UNREAD))
            complete = VEC_ADD(&read.readings, (struct reading){.process = *process});
    if (complete && VEC_ADD(&(*batch)->reads, read))
        return true;
    VEC_FREE(&read.readings);
    return false;
}

static void read_one(const struct exact_batch *batch, struct reading *reading) {
    const struct process *process = &reading->process;
    reading->borrows = process->forked && proc_share_address_space(process->pid, process->parent);
    AUTO_CLOSE int handle = scan_open(batch->proc, process);
    reading->error = handle < 0 ? handle : 0;
    if (handle >= 0 && !reading->borrows)
        reading->error = proc_read_rollup(handle, &reading->rollup);
}

/* The processes are read one after another. A shared page that one of them maps or unmaps meanwhile
 * could count twice, so any such change is taken off its PSS. */
static void allow_for_movement(const struct exact_batch *batch, struct reading *reading) {
    struct proc_rollup *rollup = &reading->rollup;
    /* Among hundreds of sharers each PSS is small, and their errors add up. */
    if ((double)(rollup->anon_bytes - rollup->own_anon_bytes) < MIB &&
        (double)rollup->own_shmem_bytes < 16 * KIB)
        return;
    AUTO_CLOSE int handle = scan_open(batch->proc, &reading->process);
    struct proc_status now;
    reading->error = handle < 0 ? handle : proc_read_status(handle, &now);
    if (!reading->error && !now.has_memory)
        reading->error = -ESRCH;
    if (reading->error)
        return;
    int64_t anon = rollup->anon_bytes > now.anon_bytes ? rollup->anon_bytes - now.anon_bytes : 0;
    int64_t shmem = llabs(now.shmem_bytes - reading->process.pss.mapped.shmem);
    /* The cheap counters lag a little. */
    if ((double)anon >= MIB) {
        rollup->anon_bytes -= anon;
        rollup->own_anon_bytes -= anon < rollup->own_anon_bytes ? anon : rollup->own_anon_bytes;
        reading->moved += anon;
    }
    rollup->own_shmem_bytes -= shmem < rollup->own_shmem_bytes ? shmem : rollup->own_shmem_bytes;
    reading->moved += shmem;
}

void exact_batch_run(void *data) {
    struct exact_batch *batch = data;
    VEC_EACH (read, &batch->reads) {
        if (batch->called_off)
            return;
        double before = clock_read(CLOCK_THREAD_CPUTIME_ID);
        VEC_EACH (reading, &read->readings) {
            batch->place = (size_t)(reading - read->readings.at);
            read_one(batch, reading);
        }
        VEC_EACH (reading, &read->readings)
            if (!reading->error)
                allow_for_movement(batch, reading);
        read->seconds = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
        batch->done++;
    }
}

void exact_batch_free(void *data) {
    struct exact_batch *batch = data;
    if (!batch)
        return;
    file_close(&batch->proc);
    VEC_EACH (read, &batch->reads)
        VEC_FREE(&read->readings);
    VEC_FREE(&batch->reads);
    free(batch);
}
