#include "sizing/advice.h"

static double peak_mib(const struct sibling *job) {
    return sibling_outcome(job).peak_bytes / MIB;
}

/* Unknown peaks come last. */
static int compare_peaks(const void *a, const void *b) {
    return ORDER(fmin(peak_mib(a), INFINITY), fmin(peak_mib(b), INFINITY));
}

static void count_peaks(struct advice *advice, struct sibling_group group) {
    double request = advice->sizing.requested_bytes;
    VEC_EACH (job, &group) {
        struct ended_job outcome = sibling_outcome(job);
        double share = request > 0 ? outcome.peak_bytes / request : NAN;
        if (share > 1 || (outcome.oom_killed && share >= 0))
            advice->histogram[ADVICE_TENTHS]++;
        else if (share >= 0)
            advice->histogram[(size_t)fmin(share * ADVICE_TENTHS, ADVICE_TENTHS - 1)]++;
    }
}

struct advice advice_for(struct sibling_group group) {
    struct advice advice = {sizing_begin(), .first_cluster = UINT32_MAX, .cores = 1,
                            .median_peak_bytes = NAN};
    VEC_EACH (job, &group) {
        struct ended_job outcome = sibling_outcome(job);
        sizing_add(&advice.sizing, &outcome);
        advice.succeeded += job->succeeded && job->peak_mib > 0;
        advice.lost_runs += job->lost_runs;
        advice.by_htcondor += !job->measured && job->peak_mib == peak_mib(job);
        advice.killed += job->killed;
        advice.fell_short |= job->fell_short;
        advice.cores = fmax(advice.cores, job->cores);
        advice.first_cluster = (uint32_t)fmin(advice.first_cluster, job->cluster);
        advice.last_cluster = (uint32_t)fmax(advice.last_cluster, job->cluster);
    }
    count_peaks(&advice, group);
    VEC_SORT(&group, compare_peaks);
    size_t known = advice.sizing.measured;
    if (known)
        advice.median_peak_bytes =
            (peak_mib(group.at + (known - 1) / 2) + peak_mib(group.at + known / 2)) / 2 * MIB;
    advice.request_mib = sizing_request_mib(&advice.sizing);
    return advice;
}

void advice_find_shortfalls(struct sibling_group runs) {
    float largest = 0;
    VEC_EACH (run, &runs)
        largest = fmaxf(largest, run->requested_mib);
    bool any =
        VEC_FIND(run, &runs, !run->succeeded && !run->lost_runs && run->requested_mib < largest);
    VEC_EACH (run, &runs)
        run->fell_short = any;
}

struct sibling advice_run_on_node(const struct ended_job *run, const char *how, bool stopped) {
    bool outgrew = stopped && run->peak_bytes > run->allocated_bytes;
    bool died = text_equal(how, "oom");
    /* A job may take the signal that stops it for a reason to exit with 0. */
    bool unfinished = stopped || (how[0] && !text_equal(how, "exit 0"));
    return (struct sibling){
        .run_seconds = (float)run->run_seconds,
        .requested_mib = (float)(run->requested_bytes / MIB),
        .allocated_mib = (float)(run->allocated_bytes / MIB),
        .peak_mib = (float)(run->peak_bytes / MIB),
        /* The size in a hold's reason follows from the peak alone. */
        .bound_mib = outgrew ? NAN : (float)(run->peak_upper_bytes / MIB),
        .outgrown_mib = outgrew ? (float)ceil(run->peak_bytes / MIB) : NAN,
        .lost_runs = outgrew || died,
        .measured = true,
        .starved = run->starved,
        .killed = run->oom_killed || died,
        .succeeded = !unfinished,
    };
}
