/* Compares what a group of ended jobs asked for with what they needed. */
#pragma once

#include "base/common.h"

/* Unknown figures are NaN. */
struct ended_job {
    double requested_bytes, allocated_bytes, peak_bytes, run_seconds;
    bool oom_killed; /* Any of its processes was. */
    bool starved;
    double peak_upper_bytes;
};

struct sizing {
    unsigned jobs, measured, exceeded_jobs, oom_jobs, starved_jobs;
    double requested_bytes, allocated_bytes, peak_bytes,
        peak_upper_bytes; /* The largest of each. */
    double wasted_byte_seconds;
    double needed_bytes;
};

/* A new request is rounded up, in steps of 16 MiB or of a sixteenth at most. Jobs that are stopped
 * together then share a few sizes, and with them their edits and their autoclusters. */
double sizing_step_mib(double mib);
double sizing_rounded_mib(double mib);

/* The request for the next run of a job for which this size was too small. */
double sizing_after_stop_mib(double reached_mib);

/* The allocation that this job can safely be given. NaN if it was not measured. */
double sizing_needed_bytes(const struct ended_job *job);

/* Whether they are too far apart to call the lower one the peak, and leave it at that. */
bool sizing_bounds_differ(double peak_bytes, double peak_upper_bytes);

struct sizing sizing_begin(void);
void sizing_add(struct sizing *sizing, const struct ended_job *job);

/* The request_memory that all of them would have fitted in, in MiB; NaN if none was measured. */
double sizing_request_mib(const struct sizing *sizing);
