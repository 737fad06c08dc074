/* The figures of a replay: what a history lost to memory, and what other sizes and loans would have
 * made of it. There is no I/O here. */
#pragma once

#include "condor/left_out.h"
#include "sizing/siblings.h"

/* Scored jobs have a request, a peak and a run time. Memory is in MiB-seconds. */
struct replay_history {
    struct left_out left_out;
    double scored;
    double by_htcondor;   /* Scored jobs whose peak is HTCondor's figure, not slotmem's. */
    double by_expression; /* Scored jobs whose request is one. */
    double used, as_requested;
    /* What a node that overcommits would have to keep free for them, and their core-seconds. */
    double overcommitted, core_seconds;
    double unstopped; /* Scored jobs that passed the slot that they asked for, and lost no run. */

    /* These cover all jobs that lost a run for want of memory, scored or not. */
    double lost_jobs, lost_core_seconds;
    double untimed; /* Their ads do not say how long those runs were. */
};

struct replay_saving {
    double jobs, core_seconds;
};

struct replay_score {
    double lowered, raised;
    struct replay_saving saved;         /* Lost jobs that would have finished in their first run. */
    struct replay_saving perhaps_saved; /* These would have got further, but never finished. */

    /* The rest covers only the scored jobs, and gives no credit for a loan. */
    double reruns;         /* They fit their request, but not their size. */
    double carried;        /* Those of them that a loan would have carried. */
    double failure_reruns; /* They fit their lowered size, but fail, and so run again. */
    double spared;         /* They fit their size, but not their request. */
    double allocated;      /* A run that is too small is charged in full. */
};

/* What a job needs to get through. Unless that is `known`, it needs this much at least, or NaN. */
struct replay_need {
    double mib;
    bool known;
};

struct replay_need replay_need(const struct sibling *job);

/* The slot of the run after one that was stopped at that size. */
double replay_next_slot_mib(const struct sibling *job, double reached_mib);

/* Whether a run at that size is a lowered one that ends badly, even if the job's peak fits. */
bool replay_fails_lowered(const struct sibling *job, double size_mib);

void replay_history_add(struct replay_history *history, const struct sibling *job);

/* The job first asks for `size_mib`, and may grow to `lend_factor` times its slot. */
void replay_score_add(struct replay_score *score, const struct sibling *job, double size_mib,
                      double lend_factor);

/* The slot that it gets for that size. A job that fitted the slot that it really had keeps that one
 * unless it is lowered, since the site may have static slots or round otherwise. */
double replay_slot_mib(const struct sibling *job, double size_mib);

/* How many times as many jobs a node with cores to spare would run under `overcommit`, from 1 up.
 */
double replay_overcommit_factor(const struct replay_history *history);
