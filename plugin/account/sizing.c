#include "account/sizing.h"

/* No two runs are alike, and the smallest job needs room for its programs' pages too. A job that
 * was killed never showed what it needs. */
static const double PEAK_MARGIN = 1.2, LEAST_MARGIN_BYTES = 16 * MIB, KILLED_MARGIN = 1.5;
static const double STEP_MIB = 16, STEPS_PER_DOUBLING = 16;

static double with_margin(double bytes) {
    return fmax(bytes * PEAK_MARGIN, bytes + LEAST_MARGIN_BYTES);
}

double sizing_step_mib(double mib) {
    return fmax(STEP_MIB, exp2(floor(log2(mib))) / STEPS_PER_DOUBLING);
}

double sizing_rounded_mib(double mib) {
    return ceil(mib / sizing_step_mib(mib)) * sizing_step_mib(mib);
}

double sizing_after_stop_mib(double reached_mib) {
    return sizing_rounded_mib(KILLED_MARGIN * reached_mib);
}

double sizing_needed_bytes(const struct ended_job *job) {
    double upper = fmax(job->peak_upper_bytes, job->peak_bytes);
    if (job->oom_killed)
        return sizing_after_stop_mib(fmax(upper, job->allocated_bytes) / MIB) * MIB;
    /* Page cache lifts the upper bound to any limit, so a margin on that would grow with each run.
     */
    double bounded = fmin(with_margin(upper), fmax(upper, job->allocated_bytes));
    double needed = upper > 0 ? fmax(with_margin(job->peak_bytes), bounded) : job->peak_bytes;
    return job->starved ? fmax(needed, job->allocated_bytes) : needed;
}

bool sizing_bounds_differ(double peak_bytes, double peak_upper_bytes) {
    return peak_upper_bytes > with_margin(peak_bytes);
}

struct sizing sizing_begin(void) {
    return (struct sizing){.requested_bytes = NAN,
                           .allocated_bytes = NAN,
                           .peak_bytes = NAN,
                           .peak_upper_bytes = NAN,
                           .wasted_byte_seconds = NAN,
                           .needed_bytes = NAN};
}

void sizing_add(struct sizing *sizing, const struct ended_job *job) {
    sizing->jobs++;
    sizing->measured += !isnan(job->peak_bytes);
    sizing->exceeded_jobs += job->peak_bytes > job->allocated_bytes;
    sizing->oom_jobs += job->oom_killed;
    sizing->starved_jobs += job->starved;
    sizing->requested_bytes = fmax(sizing->requested_bytes, job->requested_bytes);
    sizing->allocated_bytes = fmax(sizing->allocated_bytes, job->allocated_bytes);
    sizing->peak_bytes = fmax(sizing->peak_bytes, job->peak_bytes);
    sizing->peak_upper_bytes =
        fmax(sizing->peak_upper_bytes, job->peak_upper_bytes > 0 ? job->peak_upper_bytes : NAN);
    sizing->peak_upper_bytes = fmax(sizing->peak_upper_bytes, sizing->peak_bytes);
    double wasted = job->oom_killed || job->starved
                        ? 0
                        : at_least_zero(job->allocated_bytes - job->peak_bytes) * job->run_seconds;
    if (!isnan(wasted))
        sizing->wasted_byte_seconds = fmax(sizing->wasted_byte_seconds, 0) + wasted;
    sizing->needed_bytes = fmax(sizing->needed_bytes, sizing_needed_bytes(job));
}

double sizing_request_mib(const struct sizing *sizing) {
    double steps = ceil(sizing->needed_bytes / MIB / STEP_MIB);
    return (steps < 1 ? 1 : steps) * STEP_MIB;
}
