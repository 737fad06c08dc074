/* What becomes of a held job: another run, at what size and when, or none, and why. */
#pragma once

#include "condor/job_ad.h"

/* The SLOTMEM_ settings, and HTCondor's SYSTEM_MAX_RELEASES. Infinity is no limit. */
struct retry_rules {
    double delay_seconds, max_request_mib, max_retries, max_age_seconds, max_releases;
};

enum retry_step {
    RETRY_LEAVE,   /* The hold is none of slotmem's business. */
    RETRY_REFUSE,  /* It was for memory, and the job has met a limit. */
    RETRY_RESTORE, /* A lowered run fell short, and its owner's request comes back first. */
    RETRY_RESIZE,  /* Its request is set first. */
    RETRY_RELEASE,
};

struct retry {
    enum retry_step step;
    double request_mib;  /* For the next run. NaN while that is its owner's expression. */
    double number;       /* Which of its retries that is; 0 if it does not count as one. */
    double release_time; /* NaN if it stays held. */
    char why_not[200];   /* Why it stays held. Empty if that has nothing to do with memory. */
};

/* Whether it is held for memory, or for any fault after a lowered run. */
bool retry_is_for_hold(const struct job_ad *job);

/* Whether it was evicted from a run that had passed its slot, and asks for less than it used. */
bool retry_is_below_peak(const struct job_ad *job);

/* For such a job too, which needs no release. A resize is then still to be fitted to the site's
 * limits, by retry_fit(). */
struct retry retry_plan(const struct job_ad *job, const struct retry_rules *rules, double now);

/* `limit` says, as a clause, what keeps the job from having more than `allowed_mib`. */
void retry_fit(struct retry *retry, const struct job_ad *job, double allowed_mib,
               const char *limit);

struct retry retry_leave(const char *why_not);

/* What the owner reads in the job's log. With `rough`, its use is rounded down by a sixteenth at
 * most, so that many jobs can share one text, and with it one call to the schedd. */
struct formatted retry_release_reason(const struct retry *retry, const struct job_ad *job,
                                      const struct retry_rules *rules, bool rough);

/* Whether slotmem itself has cut the run short, so that no pause, delay or limit holds the next
 * back. */
bool retry_is_owed(const struct job_ad *job);
