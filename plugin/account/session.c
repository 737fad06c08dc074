#include "account/session.h"

#include "account/peak.h"

/* The session's peak is tracked as if it were a job of its own, to which the real job's use is
 * added. */
static void follow_peak(struct job *job, double now) {
    struct job_session *session = &job->session;
    struct job apart = {.peak = session->peak};
    apart.peak.uncharged_bytes = job->subject.value[SLOT_USED];
    if (session->past_unseen)
        peak_begin_at(&apart, &session->memory, now);
    peak_take_reading(&apart, &session->memory, now);
    session->peak = apart.peak;
    peak_raise(job, (struct bounds){apart.subject.value[SLOT_PEAK], apart.peak.upper_bytes});
    job->peak.at_limit |= apart.peak.at_limit;
    job->peak.starved |= apart.peak.starved;
}

double session_add(struct job *job, double now) {
    double *value = job->subject.value;
    const struct cgroup_memory *memory = &job->session.memory;
    if (!job->session.readable)
        return 0;
    follow_peak(job, now);
    value[SLOT_USED] += cgroup_held_bytes(memory);
    value[SLOT_SHARED] += memory->shmem_bytes;
    value[SLOT_KERNEL] += fmax(memory->kernel_bytes, 0);
    value[SLOT_CACHE] += memory->cache_bytes;
    value[SLOT_SWAP] += fmax(memory->swap_bytes, 0);
    value[SLOT_STALL] = fmax(value[SLOT_STALL], memory->stall_ratio);
    return cgroup_held_bytes(memory);
}
