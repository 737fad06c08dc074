/* The one rule that gives a size: for a hold's reason, a retry, `explain`, `report`, the learner
 * and `replay`. There is no I/O here. */
#pragma once

#include "base/common.h"

/* Unknown figures are NaN. */
struct ended_job {
    double requested_bytes, allocated_bytes, peak_bytes, run_seconds;
    bool oom_killed; /* Any of its processes was. */
    bool starved;
    double peak_upper_bytes;
    bool unfinished; /* It failed, was removed or still runs, and may be far from its peak. */
    bool fell_short; /* It has ended badly with less than it asked for, whatever its peak. */
};

struct sizing {
    unsigned jobs, measured, exceeded_jobs, oom_jobs, starved_jobs;
    double requested_bytes, allocated_bytes, peak_bytes,
        peak_upper_bytes; /* The largest of each. */
    double wasted_byte_seconds;

    unsigned finished;           /* The measured jobs that ran to a good end. */
    double sum_mib, squares_mib; /* Of their peaks. */
    double upper_slot_bytes;     /* The allocation of the job with the highest upper bound. */
    double least_bytes;          /* What bad endings and starving show that they need. */
};

/* A new request is rounded up, in steps of 16 MiB or of a sixteenth at most. Jobs that are stopped
 * together then share a few sizes, and with them their edits and their autoclusters. */
double sizing_step_mib(double mib);
double sizing_rounded_mib(double mib);

/* The size of the slot that HTCondor makes for a request, unless the site rounds otherwise. */
double sizing_slot_mib(double request_mib);

/* The request for the next run of a job for which this size was too small. */
double sizing_after_stop_mib(double reached_mib);

/* Whether they are too far apart to call the lower one the peak, and leave it at that. */
bool sizing_bounds_differ(double peak_bytes, double peak_upper_bytes);

struct sizing sizing_begin(void);
void sizing_add(struct sizing *sizing, const struct ended_job *job);

/* The request_memory for such jobs, in MiB. It is NaN until one of them has been measured to a good
 * end, or has needed more than it asked for. */
double sizing_request_mib(const struct sizing *sizing);
