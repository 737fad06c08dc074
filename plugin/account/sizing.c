#include "account/sizing.h"

/* A sampled peak can miss a spike. A job that was killed never showed what it needs. */
static const double PEAK_MARGIN = 1.2, KILLED_MARGIN = 1.5;
static const double STEP_MIB = 16;

struct sizing sizing_begin(void) {
    return (struct sizing){.requested_bytes = NAN,
                           .allocated_bytes = NAN,
                           .peak_bytes = NAN,
                           .wasted_byte_seconds = NAN,
                           .needed_bytes = NAN};
}

void sizing_add(struct sizing *sizing, const struct ended_job *job) {
    sizing->jobs++;
    sizing->measured += !isnan(job->peak_bytes);
    sizing->exceeded_jobs += job->peak_bytes > job->allocated_bytes;
    sizing->oom_jobs += job->oom_killed;
    sizing->requested_bytes = fmax(sizing->requested_bytes, job->requested_bytes);
    sizing->allocated_bytes = fmax(sizing->allocated_bytes, job->allocated_bytes);
    sizing->peak_bytes = fmax(sizing->peak_bytes, job->peak_bytes);
    double wasted = job->oom_killed
                        ? 0
                        : at_least_zero(job->allocated_bytes - job->peak_bytes) * job->run_seconds;
    if (!isnan(wasted))
        sizing->wasted_byte_seconds = fmax(sizing->wasted_byte_seconds, 0) + wasted;
    double needed = job->oom_killed ? fmax(job->peak_bytes, job->allocated_bytes) * KILLED_MARGIN
                                    : job->peak_bytes * PEAK_MARGIN;
    sizing->needed_bytes = fmax(sizing->needed_bytes, needed);
}

double sizing_request_mib(const struct sizing *sizing) {
    double steps = ceil(sizing->needed_bytes / MIB / STEP_MIB);
    return (steps < 1 ? 1 : steps) * STEP_MIB;
}
