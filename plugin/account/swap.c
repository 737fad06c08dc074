#include "account/swap.h"

/* The kernel brings memory.stat up to date at least once in this time. */
static const double STAT_AGE_SECONDS = 3;

static struct swap_reading read_of(const struct job *job, double now) {
    const double *value = job->subject.value;
    const struct cgroup_memory *own = &job->cgroup.memory;
    const struct cgroup_memory *sessions =
        job->session.readable ? &job->session.memory : &(struct cgroup_memory){0};
    return (struct swap_reading){now, own->swap_charged_bytes + sessions->swap_charged_bytes,
                                 own->swapped_in_bytes + sessions->swapped_in_bytes,
                                 value[SLOT_USED] + value[SLOT_SWAP]};
}

/* No process shows shared memory that is in swap, so that takes two readings that agree. Whatever
 * has gone to swap between them may be in the later one twice. */
static double shown_by_both(struct swap_reading earlier, struct swap_reading later) {
    double rise = later.charged_bytes - earlier.charged_bytes;
    double came_back = fmax(later.swapped_in_bytes - earlier.swapped_in_bytes, 0);
    if (rise == 0 && came_back == 0)
        return later.taken_bytes;
    return fmin(earlier.taken_bytes, later.taken_bytes - fmax(rise + came_back, 0));
}

void swap_confirm(struct job *job, double anon_bytes, double now) {
    double *value = job->subject.value;
    struct job_swap *swap = &job->totals.swap;
    const struct pages *own = &job->totals.holds.own;
    struct swap_reading reading = read_of(job, now);
    if (isnan(reading.charged_bytes + reading.taken_bytes))
        return;
    /* A process gives its RAM and its swap as of one moment. */
    double certain =
        fmax(swap->certain_bytes, value[SLOT_USED] - anon_bytes + (double)(own->anon + own->swap));
    if (now - swap->earlier.at >= STAT_AGE_SECONDS) {
        certain = fmax(certain, shown_by_both(swap->earlier, reading));
        swap->compared = swap->earlier.at > 0;
        swap->earlier = reading;
    }
    swap->certain_bytes = fmin(certain, reading.taken_bytes);
    double confirmed = fmax(swap->certain_bytes - value[SLOT_USED], 0);
    bool too_soon = !swap->compared && value[SLOT_SWAP] - confirmed > CGROUP_LAG_BYTES;
    value[SLOT_SWAP] = too_soon ? NAN : confirmed;
}
