/* When a job is read exactly, and what becomes of the result. Reads run on a credit. */
#include "account/totals.h"
#include "base/task.h"
#include "sample/exact_read.h"
#include "sample/steps.h"

#include <errno.h>
#include <math.h>

/* The share of a job's time that reads may take. With a cgroup they only split the total. */
static const double CREDIT_RATE = 0.005, CGROUP_CREDIT_RATE = 0.001;
static const double MAX_CREDIT_SECONDS = 0.5;
static const double CONFIRMED_SECONDS = 60; /* An offender is read at least this often. */

/* A read that stays this long with one process is stuck, and its thread is left behind. */
static const double STUCK_SECONDS = 10;
enum { MAX_ABANDONED_READS = 8 };

/* Each holds three descriptors, and a hung file system can stop every job's at once. */
enum { MAX_READS_UNDER_WAY = 96 };
static const uint64_t LARGE_PRIME = 2654435761;

/* A read this small costs about as much as a thread, so several jobs' reads share one. */
static const double MAX_BATCHED_BYTES = 64 * MIB;
enum { MAX_BATCHED_READINGS = 256 };

/* Returns the shared huge pages that have been billed so far. */
static int64_t settle(struct process *process, const struct reading *reading, int64_t billed) {
    const struct proc_rollup *rollup = &reading->rollup;
    struct pages then = reading->process.share.mapped;
    then.anon = rollup->anon_bytes;
    then.swap = rollup->swap_bytes;
    /* The kernel gives no proportional figure for these. The largest mapping errs low. */
    int64_t unbilled = rollup->shared_huge_bytes > billed ? rollup->shared_huge_bytes - billed : 0;
    share_settle(&process->share, then,
                 (struct pages){rollup->own_anon_bytes, rollup->own_shmem_bytes,
                                rollup->own_swap_bytes, rollup->private_huge_bytes + unbilled});
    return billed + unbilled;
}

static void take_read(struct sampler *sampler, struct job *job, const struct exact_read *read,
                      bool late) {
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
            shared_huge = settle(process, reading, shared_huge);
        if (late) { /* It may have shrunk since, or copied shared pages. */
            process->new_faults = (uint32_t)(process->faults - reading->process.faults);
            measure_process(sampler, process);
        }
    }
    job->credit_seconds -= read->seconds;
    job->read_seconds = read->seconds;
    job->read_once = true;
}

static void take_own_read(struct sampler *sampler, struct job *job, const struct exact_batch *batch,
                          bool late) {
    if (!batch)
        return;
    take_read(sampler, job, batch->reads.at, late);
    task_release(&job->exact_read);
}

static void abandon_if_stuck(struct sampler *sampler, struct job *job) {
    struct exact_batch *batch = task_peek(job->exact_read);
    if (!batch)
        return;
    const struct exact_read *read = batch->reads.at;
    size_t place = batch->place;
    if (place >= read->readings.count)
        return;
    if (place != batch->seen_place)
        batch->seen_at = sampler->ledger.now;
    batch->seen_place = place;
    if (sampler->ledger.now - batch->seen_at < STUCK_SECONDS ||
        job->abandoned_reads == MAX_ABANDONED_READS || !sampler_can_leave_behind(sampler))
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
    sampler_leave_behind(sampler, &job->exact_read);
}

/* What looks like an offender gets the exact figure, which leaves out lazily freed pages. If the
 * node has had none since before the job began, a repeat would only slow it. The count misses a
 * page that is freed that way again, so no later quiet proves anything. */
static bool is_accused(const struct sampler *sampler, const struct job *job) {
    double taken = (double)(pages_in_ram(job->holds.own) + job->holds.own.swap);
    bool confirmed = sampler->lazy_pages_moved_at < job->started_at &&
                     !isnan(job->exceeded_since) &&
                     sampler->ledger.now - job->read_at < CONFIRMED_SECONDS;
    return !job->cgroup.readable && job->stirred && taken > job->subject.value[SLOT_ALLOCATED] &&
           !confirmed;
}

static int64_t excess_doubt(const struct job *job) {
    return job->doubt + job->holds.standing_doubt - share_tolerance(pages_in_ram(job->holds.own));
}

static bool wants_read(const struct sampler *sampler, const struct job *job, bool forks_only) {
    const struct holdings *holds = &job->holds;
    int64_t excess = excess_doubt(job);
    bool accused = is_accused(sampler, job);
    /* Other reads leave one in hand for an accused job. */
    double extra = accused ? job->read_seconds : 0;
    if (job->exact_read || !holds->live || job->credit_seconds + extra <= -MAX_CREDIT_SECONDS)
        return false;
    /* A few new forks among many are most often all the doubt, and far cheaper to read. */
    if (forks_only)
        return excess > 0 && excess <= holds->unread_doubt && holds->unread * 3 <= holds->live &&
               !accused;
    return excess > 0 || accused;
}

static void clear_doubt(const struct sampler *sampler, struct job *job, bool forks_only) {
    if (forks_only)
        return;
    job->doubt = job->stirred = 0;
    job->read_at = sampler->ledger.now;
}

/* Small reads, for as many of the jobs as fit. If one does not return in time, its job is read
 * apart from then on, so no job holds up the others twice. */
static void read_together(struct sampler *sampler, bool forks_only) {
    if (!sampler_can_await(sampler) || !sampler_can_leave_behind(sampler))
        return;
    struct exact_batch *batch = NULL;
    size_t readings = 0;
    VEC_EACH (job, &sampler->ledger.jobs) {
        const struct holdings *holds = &job->holds;
        size_t count = forks_only ? holds->unread : holds->live;
        double bytes = (double)(forks_only ? holds->unread_doubt : holds->mapped_all);
        if (!wants_read(sampler, job, forks_only) || job->read_apart || bytes > MAX_BATCHED_BYTES ||
            readings + count > MAX_BATCHED_READINGS)
            continue;
        if (!batch && !(batch = exact_batch_begin(sampler)))
            return;
        exact_batch_add(batch, sampler, job, forks_only);
        readings += count;
    }
    struct task *task = batch ? task_start(exact_batch_run, exact_batch_free, batch) : NULL;
    if (!task)
        return;
    sampler_await(sampler, task);
    batch->called_off = true;
    size_t done = batch->done;
    for (size_t i = 0; i < batch->reads.count && i <= done; i++) {
        struct job *job = ledger_job(&sampler->ledger, batch->reads.at[i].job);
        job->read_apart = i == done;
        job->read_now = i < done;
        if (job->read_now) {
            clear_doubt(sampler, job, forks_only);
            take_read(sampler, job, &batch->reads.at[i], false);
        }
    }
    sampler_leave_behind(sampler, &task);
}

static void read_apart(struct sampler *sampler, struct job *job, bool forks_only) {
    struct exact_batch *batch = exact_batch_begin(sampler);
    if (batch && exact_batch_add(batch, sampler, job, forks_only))
        job->exact_read = task_start(exact_batch_run, exact_batch_free, batch);
    else
        exact_batch_free(batch);
    if (job->exact_read)
        clear_doubt(sampler, job, forks_only);
    else if (!job->cgroup.readable)
        sampler_ran_short(sampler, -ENOMEM);
    take_own_read(sampler, job, sampler_await(sampler, job->exact_read), false);
}

static void read_where_wanted(struct sampler *sampler, bool forks_only) {
    bool any = false;
    size_t under_way = 0;
    VEC_EACH (job, &sampler->ledger.jobs)
        under_way += job->exact_read != NULL;
    read_together(sampler, forks_only);
    /* Each sample starts elsewhere, so that the same jobs are not always last. */
    size_t count = sampler->ledger.jobs.count;
    size_t first = count > MAX_READS_UNDER_WAY ? sampler->samples * LARGE_PRIME % count : 0;
    for (size_t i = 0; i < count; i++) {
        struct job *job = &sampler->ledger.jobs.at[(first + i) % count];
        bool wanted = !job->read_now && under_way < MAX_READS_UNDER_WAY &&
                      wants_read(sampler, job, forks_only);
        if (wanted)
            read_apart(sampler, job, forks_only);
        under_way += wanted && job->exact_read;
        any |= wanted || job->read_now;
        job->read_now = false;
    }
    if (any)
        totals_gather(&sampler->ledger);
}

void measure_exactly(struct sampler *sampler) {
    VEC_EACH (job, &sampler->ledger.jobs) {
        double rate = job->cgroup.readable ? CGROUP_CREDIT_RATE : CREDIT_RATE;
        job->credit_seconds = fmin(job->credit_seconds + sampler->elapsed * rate, 0);
        take_own_read(sampler, job, task_result(job->exact_read, 0), true);
        abandon_if_stuck(sampler, job);
    }
    totals_gather(&sampler->ledger);
    if (sampler->host.can_inspect) {
        read_where_wanted(sampler, true);
        read_where_wanted(sampler, false);
    }
    VEC_EACH (job, &sampler->ledger.jobs)
        job->in_doubt = job->holds.unread && excess_doubt(job) > 0;
}
