#include "sizing/rule.h"

/* No two runs are alike, and the smallest job needs room for its programs' pages too. A job that
 * was killed never showed what it needs. The margins are shares of the largest peak. */
static const double PEAK_MARGIN = 0.2, LEAST_MARGIN_BYTES = 16 * MIB, KILLED_MARGIN = 0.5;

/* The largest of n draws falls short of their range's end by about 1/n of that range. */
static const double RANGE_SHARE = 0.75;

/* Jobs that differ get so many standard errors more. Fewer than three show no spread. */
static const double STANDARD_ERRORS = 2.2;
enum { MIN_FOR_SPREAD = 3 };

static const double STEP_MIB = 16, STEPS_PER_DOUBLING = 16, SLOT_STEP_MIB = 128;

double sizing_step_mib(double mib) {
    return fmax(STEP_MIB, exp2(floor(log2(mib))) / STEPS_PER_DOUBLING);
}

double sizing_rounded_mib(double mib) {
    return ceil(mib / sizing_step_mib(mib)) * sizing_step_mib(mib);
}

double sizing_slot_mib(double request_mib) {
    return ceil(request_mib / SLOT_STEP_MIB) * SLOT_STEP_MIB;
}

double sizing_after_stop_mib(double reached_mib) {
    return sizing_rounded_mib((1 + KILLED_MARGIN) * reached_mib);
}

bool sizing_bounds_differ(double peak_bytes, double peak_upper_bytes) {
    return peak_upper_bytes > peak_bytes + fmax(peak_bytes * PEAK_MARGIN, LEAST_MARGIN_BYTES);
}

struct sizing sizing_begin(void) {
    return (struct sizing){.requested_bytes = NAN,
                           .allocated_bytes = NAN,
                           .peak_bytes = NAN,
                           .peak_upper_bytes = NAN,
                           .wasted_byte_seconds = NAN,
                           .upper_slot_bytes = NAN,
                           .least_bytes = NAN};
}

static void add_need(struct sizing *sizing, const struct ended_job *job) {
    double upper = fmax(job->peak_upper_bytes > 0 ? job->peak_upper_bytes : NAN, job->peak_bytes);
    if (upper >= sizing->peak_upper_bytes || isnan(sizing->peak_upper_bytes)) {
        sizing->peak_upper_bytes = upper;
        sizing->upper_slot_bytes = job->allocated_bytes;
    }
    sizing->peak_bytes = fmax(sizing->peak_bytes, job->peak_bytes);
    if (job->oom_killed)
        sizing->least_bytes =
            fmax(sizing->least_bytes,
                 sizing_after_stop_mib(fmax(upper, job->allocated_bytes) / MIB) * MIB);
    else if (job->starved)
        sizing->least_bytes = fmax(sizing->least_bytes, job->allocated_bytes);
    if (job->fell_short)
        sizing->least_bytes = fmax(sizing->least_bytes, job->requested_bytes);
    double mib = job->peak_bytes / MIB;
    if (job->unfinished || job->oom_killed || isnan(mib))
        return;
    sizing->finished++;
    sizing->sum_mib += mib;
    sizing->squares_mib += mib * mib;
}

void sizing_add(struct sizing *sizing, const struct ended_job *job) {
    sizing->jobs++;
    sizing->measured += !isnan(job->peak_bytes);
    sizing->exceeded_jobs += job->peak_bytes > job->allocated_bytes;
    sizing->oom_jobs += job->oom_killed;
    sizing->starved_jobs += job->starved;
    sizing->requested_bytes = fmax(sizing->requested_bytes, job->requested_bytes);
    sizing->allocated_bytes = fmax(sizing->allocated_bytes, job->allocated_bytes);
    double wasted = job->oom_killed || job->starved
                        ? 0
                        : at_least_zero(job->allocated_bytes - job->peak_bytes) * job->run_seconds;
    if (!isnan(wasted))
        sizing->wasted_byte_seconds = fmax(sizing->wasted_byte_seconds, 0) + wasted;
    add_need(sizing, job);
}

/* A few jobs tell little of their spread, so the factor grows for them as Student's t does. */
static double spread_bytes(const struct sizing *sizing) {
    double count = sizing->finished;
    if (count < MIN_FOR_SPREAD)
        return 0;
    double variance =
        fmax(sizing->squares_mib - sizing->sum_mib * sizing->sum_mib / count, 0) / (count - 1);
    return STANDARD_ERRORS * count / (count - STANDARD_ERRORS) * sqrt(variance / count) * MIB;
}

static double with_margin(const struct sizing *sizing, double bytes) {
    double margin = bytes * fmin(PEAK_MARGIN, RANGE_SHARE / fmax(sizing->finished, 1));
    margin = fmin(margin + spread_bytes(sizing), bytes * KILLED_MARGIN);
    return bytes + fmax(margin, LEAST_MARGIN_BYTES);
}

double sizing_request_mib(const struct sizing *sizing) {
    double upper = sizing->peak_upper_bytes;
    /* Page cache lifts the upper bound to any limit, so a margin on it would grow with each run. */
    double bounded = fmin(with_margin(sizing, upper), fmax(upper, sizing->upper_slot_bytes));
    double bytes =
        fmax(fmax(with_margin(sizing, sizing->peak_bytes), bounded), sizing->least_bytes);
    bool too_small = sizing->oom_jobs || sizing->starved_jobs || sizing->exceeded_jobs ||
                     sizing->peak_bytes > sizing_slot_mib(sizing->requested_bytes / MIB) * MIB;
    return sizing->finished || too_small ? sizing_rounded_mib(bytes / MIB) : NAN;
}
