/* Compares what a group of ended jobs asked for with what they needed. */
#pragma once

#include "base/common.h"

/* Unknown figures are NaN. */
struct ended_job {
    double requested_bytes, allocated_bytes, peak_bytes, run_seconds;
    bool oom_killed;
};

struct sizing {
    unsigned jobs, measured, exceeded_jobs, oom_jobs;
    double requested_bytes, allocated_bytes, peak_bytes; /* The largest of each. */
    double wasted_byte_seconds;
    double needed_bytes;
};

struct sizing sizing_begin(void);
void sizing_add(struct sizing *sizing, const struct ended_job *job);

/* The request_memory that all of them would have fitted in, in MiB; NaN if none was measured. */
double sizing_request_mib(const struct sizing *sizing);
