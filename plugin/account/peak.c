#include "account/peak.h"

/* A job thrashes while most of what it loses to reclaim is read again, and it waits for that. */
static const double THRASHING_SHARE = 0.5, THRASHING_STALL = 0.02;

/* Reading a large file back once looks the same. So a job is starved only once well over all of its
 * data has come back, or the thrashing has lasted. */
static const double STARVED_REREADS = 1.5, STARVED_SECONDS = 120;

/* Once page cache has filled the limit, the mark rises no more, but a spike pushes cache out and
 * leaves a hole. A deleted file leaves one too, so the hole must be just what reclaim has taken. */
static double top_by_hole(const struct peak_mark *before, const struct peak_mark *after,
                          double limit) {
    double reclaimed = after->reclaimed - before->reclaimed;
    double lost = before->cache - after->cache;
    bool pushed_out = after->limit_hits > before->limit_hits && lost > CGROUP_LAG_BYTES &&
                      fabs(reclaimed - lost) < CGROUP_LAG_BYTES + lost / 20;
    return pushed_out && after->highest > limit - CGROUP_LAG_BYTES ? limit - after->cache : NAN;
}

static struct bounds between(const struct peak_mark *before, const struct peak_mark *after,
                             double limit) {
    /* The running totals of a cgroup and of its child cannot be compared. */
    if (before->source && before->source != after->source)
        return (struct bounds){NAN, after->highest};
    double reclaimed = at_least_zero(after->reclaimed - before->reclaimed);
    /* Anonymous memory comes only through page faults, and a file that is read takes few. */
    double faulted = fmax(before->held + after->faulted - before->faulted, after->held);
    if (isnan(after->faulted))
        faulted = INFINITY;
    /* Clean cache that was there at both ends is taken to have been there all along. */
    double ceiling = after->highest - fmax(fmin(before->clean - reclaimed, after->clean), 0);
    double pushed = top_by_hole(before, after, limit);
    struct bounds bounds = {isnan(pushed) ? NAN : fmin(pushed, faulted),
                            fmax(fmin(ceiling, faulted), pushed)};
    if (!(after->highest > before->highest) || isnan(reclaimed))
        return bounds;
    /* What no cache explains was held, or else was a file that has been deleted since. */
    double unexplained = after->highest - fmax(before->cache, after->cache) - reclaimed;
    bool deleted = after->cache + reclaimed < before->cache - CGROUP_LAG_BYTES;
    if (!deleted && isfinite(faulted))
        bounds.lower = fmax(bounds.lower, fmin(unexplained, faulted));
    bounds.upper = fmax(bounds.upper, unexplained);
    return bounds;
}

bool peak_raise(struct job *job, struct bounds bounds) {
    double *peak = &job->subject.value[SLOT_PEAK];
    double *upper = &job->peak.upper_bytes;
    bool moved = bounds.lower > fmax(*peak, 0) || bounds.upper > fmax(*upper, 0);
    if (bounds.lower >= 0)
        *peak = fmax(*peak, round(bounds.lower));
    *upper = fmax(fmax(*upper, *peak), isfinite(bounds.upper) ? round(bounds.upper) : NAN);
    return moved;
}

static struct peak_mark mark_of(const struct cgroup_memory *memory) {
    /* The kernel lets some of its own charges pass the limit, which must not raise the advice. */
    double over = memory->peak_bytes - memory->limit_bytes;
    bool just_over = over > 0 && over < CGROUP_LAG_BYTES;
    return (struct peak_mark){.highest = just_over ? memory->limit_bytes : memory->peak_bytes,
                              .held = cgroup_held_bytes(memory),
                              .cache = memory->cache_bytes + memory->kernel_cache_bytes,
                              .clean = memory->cache_bytes - memory->dirty_bytes,
                              .faulted = memory->faulted_bytes,
                              .reclaimed = memory->reclaimed_bytes,
                              .limit_hits = memory->limit_hits,
                              .source = memory->stat_inode};
}

void peak_begin_at(struct job *job, const struct cgroup_memory *memory, double at) {
    struct job_peak *peak = &job->peak;
    peak->inode = memory->inode;
    peak->mark = mark_of(memory);
    peak->refaulted_bytes = memory->refaulted_bytes;
    peak->limit_ooms = memory->limit_ooms;
    peak->limit_bytes = memory->limit_bytes;
    peak->read_at = at;
}

/* Where the kernel keeps no stall figure, the rereading alone decides. */
static void judge_starvation(struct job_peak *peak, const struct cgroup_memory *memory, double at) {
    double reclaimed = memory->reclaimed_bytes - peak->mark.reclaimed;
    double refaulted = memory->refaulted_bytes - peak->refaulted_bytes;
    if (!(reclaimed > CGROUP_LAG_BYTES && refaulted > THRASHING_SHARE * reclaimed) ||
        memory->stall_ratio < THRASHING_STALL)
        return;
    peak->thrashing_seconds += fmax(at - peak->read_at, 0);
    double data = memory->reclaimed_bytes - memory->refaulted_bytes + memory->cache_bytes;
    peak->starved |= memory->refaulted_bytes > STARVED_REREADS * data ||
                     peak->thrashing_seconds >= STARVED_SECONDS;
}

bool peak_take_reading(struct job *job, const struct cgroup_memory *memory, double at) {
    struct job_peak *peak = &job->peak;
    if (peak->inode != memory->inode) {
        /* A job that starts again from a checkpoint gets a new cgroup, which starts from nothing.
         */
        if (!peak->read_last)
            peak_raise(job, (struct bounds){NAN, peak->limit_bytes});
        peak_begin_at(job, &(struct cgroup_memory){0}, at);
        peak->read_last = false;
    }
    struct peak_mark mark = mark_of(memory);
    struct bounds bounds = between(&peak->mark, &mark, memory->limit_bytes);
    /* A kernel that keeps no high-water mark still keeps the limit. */
    if (isnan(memory->peak_bytes))
        bounds.upper = fmin(bounds.upper, memory->limit_bytes);
    /* Memory outside the cgroup may have come only after its peak, and a leftover's is no part. */
    bounds.lower += fmin(peak->uncharged_bytes, 0);
    bounds.upper += peak->uncharged_bytes + fmax(memory->swap_bytes, 0);
    bool was_starved = peak->starved;
    bool moved = peak_raise(job, bounds) || mark.highest > peak->mark.highest;
    if (memory->limit_ooms > peak->limit_ooms)
        peak_note_limit(job, memory->limit_bytes);
    judge_starvation(peak, memory, at);
    peak_begin_at(job, memory, at);
    return moved || peak->starved != was_starved;
}

/* A process's mark includes the files that it had mapped. Reading one takes a fault for every 16
 * pages, so the number of faults tells it from anonymous memory in small pages or in huge ones. */
static bool faults_show(double rise, double faults, double huge_faults) {
    double small = proc_faulted_bytes(faults, 0);
    return small >= 0.9 * rise || (proc_faulted_bytes(faults, huge_faults) >= 0.9 * rise &&
                                   small < rise / 32 + CGROUP_LAG_BYTES);
}

void peak_take_status(struct job *job, const struct process *process,
                      const struct proc_status *status, double huge_faults) {
    struct spikes *spikes = &job->usage.spikes;
    double anon_before = (double)process->pss.mapped.anon;
    double other_before = (double)process->other_bytes;
    double other = (double)(status->file_bytes + status->shmem_bytes);
    double top = (double)status->peak_bytes - fmax(other_before, other);
    double drop = top - (double)status->anon_bytes;
    if (status->peak_bytes <= process->highest_bytes || drop < CGROUP_LAG_BYTES)
        return;
    double most = fmin(top, anon_before + proc_faulted_bytes(process->new_faults, huge_faults));
    spikes->most += fmax(most - (double)status->anon_bytes, 0);
    if (top > spikes->top && other > other_before - CGROUP_LAG_BYTES &&
        faults_show(top - anon_before, process->new_faults, huge_faults)) {
        spikes->top = top;
        spikes->before = fmax(job->subject.value[SLOT_USED], 0) + top - anon_before;
        spikes->drop = drop;
    }
}

bool peak_follow(struct job *job, double now) {
    const double *value = job->subject.value;
    double used = value[SLOT_USED];
    if (isnan(used) || !(job->totals.holds.live || used > 0))
        return false;
    /* The job's other processes are taken to have held what they did at the lower of both ends. */
    struct spikes spikes = job->usage.spikes;
    job->usage.spikes = (struct spikes){0};
    double spiked = fmax(spikes.top, fmin(spikes.before, used + spikes.drop));
    /* A cgroup gives a closer upper bound than the sum of spikes that need not have coincided. */
    double most = used + value[SLOT_SWAP] + (job->cgroup.readable ? 0 : spikes.most);
    bool moved = peak_raise(job, (struct bounds){fmax(used, spiked), most});
    if (job->totals.holds.live && job->peak.sightings < ENOUGH_SIGHTINGS) {
        job->peak.sightings++;
        moved = true;
    }
    if (!job->cgroup.readable)
        return moved;
    job->peak.uncharged_bytes = used - cgroup_held_bytes(&job->cgroup.memory);
    return peak_take_reading(job, &job->cgroup.memory, now) || moved;
}

void peak_note_limit(struct job *job, double limit_bytes) {
    double own = limit_bytes + fmin(job->peak.uncharged_bytes, 0);
    peak_raise(job, (struct bounds){own, own});
    job->peak.at_limit |= !isnan(limit_bytes);
}
