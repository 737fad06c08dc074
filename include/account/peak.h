/* A job's peak, between samples too.
 *
 * The kernel's high-water marks include page cache, and do not say when they were set. So two
 * readings give only bounds on what was held between them. The job's peak is the highest lower
 * bound, and advice allows for the highest upper one. */
#pragma once

#include "account/job.h"
#include "linux/proc_parse.h"

/* What was held at the highest moment between two readings. `lower` is NaN if nothing is shown. */
struct bounds {
    double lower, upper;
};

/* Raises the job's peak and its upper bound. Returns whether either has moved. */
bool peak_raise(struct job *job, struct bounds bounds);

/* Takes a reading of the job's cgroup, made at that uptime. Returns whether anything has moved. */
bool peak_take_reading(struct job *job, const struct cgroup_memory *memory, double at);

/* The same for a cgroup whose past is not the job's, or is too long to tell anything from. */
void peak_begin_at(struct job *job, const struct cgroup_memory *memory, double at);

/* Notes a spike of one of the job's processes. Call it before the process takes the new status.
 * `huge_faults` is the most of its page faults that can have got a huge page. */
void peak_take_status(struct job *job, const struct process *process,
                      const struct proc_status *status, double huge_faults);

/* Takes the job's new used and swap, with its processes' spikes and its cgroup's reading. Returns
 * whether anything has moved. */
bool peak_follow(struct job *job, double now);

/* The OOM killer has hit the job at that limit of its own, so it needs more than that. */
void peak_note_limit(struct job *job, double limit_bytes);
