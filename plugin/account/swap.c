#include "account/swap.h"

/* The kernel brings memory.stat up to date at least once in this time. */
static const double STAT_AGE_SECONDS = 3;

/* No process shows shared memory that is in swap, so that takes two readings that agree. Whatever
 * has gone to swap between them may be in the later one twice. */
static double shown_by_both(struct swap_reading earlier, struct swap_reading later) {
    double moved = later.charged_bytes - earlier.charged_bytes;
    return moved == 0 ? later.taken_bytes
                      : fmin(earlier.taken_bytes, later.taken_bytes - fmax(moved, 0));
}

void swap_confirm(struct job *job, double anon_bytes, double now) {
    double *value = job->subject.value;
    struct job_swap *swap = &job->totals.swap;
    const struct pages *own = &job->totals.holds.own;
    double sessions = job->session.readable ? job->session.memory.swap_charged_bytes : 0;
    struct swap_reading reading = {now, job->cgroup.memory.swap_charged_bytes + sessions,
                                   value[SLOT_USED] + value[SLOT_SWAP]};
    if (isnan(reading.charged_bytes + reading.taken_bytes))
        return;
    /* A restart of slotmem must not clear an offender. */
    if (!swap->earlier.at && !isnan(job->totals.exceeded_since))
        swap->certain_bytes = reading.taken_bytes;
    /* A process gives its RAM and its swap as of one moment. */
    double certain =
        fmax(swap->certain_bytes, value[SLOT_USED] - anon_bytes + (double)(own->anon + own->swap));
    if (now - swap->earlier.at >= STAT_AGE_SECONDS) {
        certain = fmax(certain, shown_by_both(swap->earlier, reading));
        swap->earlier = reading;
    }
    swap->certain_bytes = fmin(certain, reading.taken_bytes);
    value[SLOT_SWAP] = fmax(swap->certain_bytes - value[SLOT_USED], 0);
}
