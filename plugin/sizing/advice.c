#include "sizing/advice.h"

static double peak_mib(const struct sibling *job) {
    return sibling_outcome(job).peak_bytes / MIB;
}

/* Unknown peaks come last. */
static int compare_peaks(const void *a, const void *b) {
    return ORDER(fmin(peak_mib(a), INFINITY), fmin(peak_mib(b), INFINITY));
}

struct advice advice_for(struct sibling_group group) {
    struct advice advice = {sizing_begin(), .median_peak_bytes = NAN};
    VEC_EACH (job, &group) {
        struct ended_job outcome = sibling_outcome(job);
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
    advice.request_mib = sizing_request_mib(&advice.sizing);
    return advice;
}
