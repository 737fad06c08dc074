/* Carries out a plan. The steps come in this order, so that collectd may be killed between any two:
 * limits fall, the table is stored, scores are set, and only then do limits rise. */
#pragma once

#include "loan/table.h"

/* A write that may block goes to a thread of its own, and leaves the loan busy. */
void apply_lower_limits(struct loan *loan, const struct host *host);

/* Returns whether that thread has just finished, so that the job should be read. */
bool apply_collect(struct loan *loan, double wait_seconds);

/* Returns 0 or a negative errno value. Trouble that a job has made for itself is not reported, and
 * only keeps that job from borrowing. */
int apply_score(struct loan *loan, const struct host *host, double now);

/* Where this fails, or is not `allowed`, or a score that it needs could not be set, the loan goes
 * back to what the kernel has. */
int apply_raise_limits(struct loan *loan, const struct host *host, bool allowed, bool needs_score);

/* Sends an opportunistic job back to the queue. Returns 0 or a negative errno value. */
int apply_eviction(struct loan *loan, const struct host *host, const char *run_dir);
