#include "account/advice.h"

/* A hold comes with no last update from the starter, so its reason may name a higher figure. */
static double peak_mib(const struct sibling *job) {
    return job->succeeded ? job->peak_mib : fmaxf(job->peak_mib, job->outgrown_mib);
}

static struct ended_job outcome_of(const struct sibling *job) {
    double allocated = isnan(job->allocated_mib) ? job->requested_mib : job->allocated_mib;
    /* Until a later run succeeds, the one that fell short is all that is known of its need. */
    bool fell_short = !job->succeeded && job->outgrown_mib > 0;
    return (struct ended_job){
        .requested_bytes = job->requested_mib * MIB,
        .allocated_bytes = (fell_short ? fmin(allocated, job->outgrown_mib) : allocated) * MIB,
        .peak_bytes = peak_mib(job) * MIB,
        .peak_upper_bytes = fmaxf(job->bound_mib, job->outgrown_mib) * MIB,
        .run_seconds = job->run_seconds,
        .oom_killed = fell_short || job->killed,
        .starved = job->starved,
    };
}

/* Unknown peaks come last. */
static int compare_peaks(const void *a, const void *b) {
    return ORDER(fmin(peak_mib(a), INFINITY), fmin(peak_mib(b), INFINITY));
}

struct advice advice_for(struct sibling_group group) {
    struct advice advice = {sizing_begin(), .median_peak_bytes = NAN};
    VEC_EACH (job, &group) {
        struct ended_job outcome = outcome_of(job);
        sizing_add(&advice.sizing, &outcome);
        advice.succeeded += job->succeeded && job->peak_mib > 0;
        advice.lost_runs += job->lost_runs;
        advice.by_htcondor += !job->measured && job->peak_mib == peak_mib(job);
    }
    VEC_SORT(&group, compare_peaks);
    size_t known = advice.sizing.measured;
    if (known)
        advice.median_peak_bytes =
            (peak_mib(group.at + (known - 1) / 2) + peak_mib(group.at + known / 2)) / 2 * MIB;
    /* A job that failed, was removed or still runs may not have reached its peak. */
    double request = sizing_request_mib(&advice.sizing);
    bool too_small = request * MIB > advice.sizing.requested_bytes || advice.sizing.oom_jobs;
    advice.request_mib = advice.succeeded || too_small ? request : NAN;
    return advice;
}
