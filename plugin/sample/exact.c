/* Exact reads of a job's processes. They hold each one's memory lock, for seconds if it is huge and
 * for ever if it is stuck, so they run as errands and on a credit. */
#include "account/totals.h"
#include "base/clock.h"
#include "base/errand.h"
#include "base/file.h"
#include "sample/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>

/* The share of a job's time that reads may take. With a cgroup they only split the total. */
static const double CREDIT_RATE = 0.005, CGROUP_CREDIT_RATE = 0.001;
static const double MOST_CREDIT_SECONDS = 0.5;

/* A read that stays this long with one process is stuck, and its thread is left behind. */
static const double STUCK_SECONDS = 10;
enum { MOST_ABANDONED_READS = 8 };

struct reading {
    struct process process;
    int error;
    bool borrows; /* Its parent's address space. */
    struct proc_rollup rollup;
    int64_t moved; /* Bytes left out of it, until the next read. */
};

struct exact_read {
    int proc;
    bool live;
    bool forks_only; /* Just those that have never been read. */
    VEC(struct reading) readings;
    double seconds;
    atomic_size_t place; /* The reading under way. */
    size_t seen_place;   /* These two belong to the sampler. */
    double seen_at;
};

static void read_one(const struct exact_read *read, struct reading *reading) {
    const struct process *process = &reading->process;
    reading->borrows =
        read->live && process->forked && proc_share_address_space(process->pid, process->parent);
    AUTO_CLOSE int handle = scan_open(read->proc, process);
    reading->error = handle < 0 ? handle : 0;
    if (handle >= 0 && !reading->borrows)
        reading->error = proc_read_rollup(handle, &reading->rollup);
}

/* The readings are not of one instant. A page that a sharer mapped or gave up meanwhile may be in
 * them more than once, so what has moved comes off its share. */
static void allow_for_movement(const struct exact_read *read, struct reading *reading) {
    struct proc_rollup *rollup = &reading->rollup;
    if ((double)(rollup->anon_bytes - rollup->own_anon_bytes + rollup->own_shmem_bytes) < MIB)
        return;
    AUTO_CLOSE int handle = scan_open(read->proc, &reading->process);
    struct proc_status now;
    reading->error = handle < 0 ? handle : proc_read_status(handle, &now);
    if (!reading->error && !now.has_memory)
        reading->error = -ESRCH;
    if (reading->error)
        return;
    int64_t anon = rollup->anon_bytes > now.anon_bytes ? rollup->anon_bytes - now.anon_bytes : 0;
    int64_t shmem = llabs(now.shmem_bytes - reading->process.share.mapped.shmem);
    /* The cheap counters lag a little. */
    if ((double)anon >= MIB) {
        rollup->anon_bytes -= anon;
        rollup->own_anon_bytes -= anon < rollup->own_anon_bytes ? anon : rollup->own_anon_bytes;
        reading->moved += anon;
    }
    rollup->own_shmem_bytes -= shmem < rollup->own_shmem_bytes ? shmem : rollup->own_shmem_bytes;
    reading->moved += shmem;
}

static void read_all(void *data) {
    struct exact_read *read = data;
    double before = clock_thread();
    VEC_EACH (reading, &read->readings) {
        read->place = (size_t)(reading - read->readings.at);
        read_one(read, reading);
    }
    VEC_EACH (reading, &read->readings)
        if (!reading->error)
            allow_for_movement(read, reading);
    read->seconds = clock_thread() - before;
}

static void free_read(void *data) {
    struct exact_read *read = data;
    file_close(&read->proc);
    VEC_FREE(&read->readings);
    free(read);
}

static void start_read(struct sampler *sampler, struct job *job, bool forks_only) {
    struct exact_read *read = calloc(1, sizeof *read);
    if (!read)
        return;
    read->proc = fcntl(sampler->proc, F_DUPFD_CLOEXEC, 0);
    read->live = sampler->live;
    read->forks_only = forks_only;
    read->seen_at = sampler->ledger.now;
    VEC_EACH (process, &sampler->ledger.processes) {
        if (process->job != job->serial || !process->counted || process->stuck ||
            (forks_only && process->share.basis != SHARE_UNREAD))
            continue;
        struct reading *reading = read->proc < 0 ? NULL : VEC_PUSH(&read->readings);
        if (!reading) {
            free_read(read);
            return;
        }
        reading->process = *process;
    }
    job->exact_read = errand_start(read_all, free_read, read);
    if (job->exact_read && !forks_only)
        job->doubt = job->stirred = 0;
}

/* Returns the shared huge pages that have been billed so far. */
static int64_t settle(struct process *process, const struct proc_rollup *rollup, int64_t billed) {
    /* The kernel gives no proportional figure for these. The largest mapping errs low. */
    int64_t unbilled = rollup->shared_huge_bytes > billed ? rollup->shared_huge_bytes - billed : 0;
    share_settle(&process->share,
                 (struct pages){.anon = rollup->anon_bytes, .swap = rollup->swap_bytes},
                 (struct pages){rollup->own_anon_bytes, rollup->own_shmem_bytes,
                                rollup->own_swap_bytes, rollup->private_huge_bytes + unbilled});
    return billed + unbilled;
}

static void take_read(struct sampler *sampler, struct job *job, const struct exact_read *read,
                      bool late) {
    if (!read)
        return;
    int64_t shared_huge = 0;
    VEC_EACH (reading, &read->readings) {
        struct process *process = ledger_process(&sampler->ledger, reading->process.pid);
        bool same = process && process->counted && process->forked == reading->process.forked &&
                    process->start_ticks == reading->process.start_ticks;
        if ((!same || reading->error) &&
            !read->forks_only) /* Its kin may have gained all that it mapped. */
            job->doubt += pages_in_ram(reading->process.share.mapped);
        if (!same || sampler_ran_short(sampler, reading->error))
            continue;
        job->doubt += reading->moved;
        process->denied = reading->error && reading->error != -ESRCH;
        process->unreadable = process->denied;
        process->exiting = reading->error == -ESRCH;
        process->stale |= process->exiting;
        if (reading->error == -ESRCH || reading->borrows)
            share_disown(&process->share);
        else if (!reading->error && read->forks_only)
            share_settle_alone(&process->share, reading->rollup.anon_bytes,
                               reading->rollup.own_anon_bytes);
        else if (!reading->error)
            shared_huge = settle(process, &reading->rollup, shared_huge);
        if (late) /* It may have shrunk since. */
            measure_process(sampler, process);
    }
    job->credit_seconds -= read->seconds;
    job->read_once = true;
    errand_release(&job->exact_read);
}

static void abandon_if_stuck(struct sampler *sampler, struct job *job) {
    struct exact_read *read = errand_peek(job->exact_read);
    size_t place = read ? read->place : 0;
    if (!read || place >= read->readings.count)
        return;
    if (place != read->seen_place)
        read->seen_at = sampler->ledger.now;
    read->seen_place = place;
    if (sampler->ledger.now - read->seen_at < STUCK_SECONDS ||
        job->abandoned_reads == MOST_ABANDONED_READS)
        return;
    const struct process *culprit = &read->readings.at[place].process;
    struct process *process = ledger_process(&sampler->ledger, culprit->pid);
    if (process && process->start_ticks == culprit->start_ticks) {
        process->stuck = true;
        share_disown(&process->share);
    }
    job->doubt += job->holds.mapped_anon;
    job->abandoned_reads++;
    job->read_once = true;
    errand_release(&job->exact_read);
}

/* What looks like an offender gets the exact figure, which leaves out lazily freed pages. */
static bool is_accused(const struct job *job) {
    double taken = (double)(pages_in_ram(job->holds.own) + job->holds.own.swap);
    return !job->cgroup.readable && job->stirred && taken > job->subject.value[SLOT_ALLOCATED];
}

static int64_t excess_doubt(const struct job *job) {
    return job->doubt + job->holds.standing_doubt - share_tolerance(pages_in_ram(job->holds.own));
}

static bool wants_read(const struct job *job, bool forks_only) {
    const struct holdings *holds = &job->holds;
    int64_t excess = excess_doubt(job);
    if (job->exact_read || !holds->live || job->credit_seconds <= -MOST_CREDIT_SECONDS)
        return false;
    /* A few new forks among many are most often all the doubt, and far cheaper to read. */
    if (forks_only)
        return excess > 0 && excess <= holds->unread_doubt && holds->unread * 3 <= holds->live &&
               !is_accused(job);
    return excess > 0 || is_accused(job);
}

static void read_where_wanted(struct sampler *sampler, bool forks_only) {
    bool any = false;
    VEC_EACH (job, &sampler->ledger.jobs) {
        if (!sampler->can_inspect || !wants_read(job, forks_only))
            continue;
        any = true;
        start_read(sampler, job, forks_only);
        if (!job->exact_read && !job->cgroup.readable)
            sampler_ran_short(sampler, -ENOMEM);
        take_read(sampler, job, sampler_await(sampler, job->exact_read), false);
    }
    if (any)
        totals_gather(&sampler->ledger);
}

void measure_exactly(struct sampler *sampler) {
    VEC_EACH (job, &sampler->ledger.jobs) {
        double rate = job->cgroup.readable ? CGROUP_CREDIT_RATE : CREDIT_RATE;
        job->credit_seconds = fmin(job->credit_seconds + sampler->elapsed * rate, 0);
        take_read(sampler, job, errand_result(job->exact_read, 0), true);
        abandon_if_stuck(sampler, job);
    }
    totals_gather(&sampler->ledger);
    read_where_wanted(sampler, true);
    read_where_wanted(sampler, false);
    VEC_EACH (job, &sampler->ledger.jobs)
        job->in_doubt = job->holds.unread && excess_doubt(job) > 0;
}
