/* What siblings should ask for, and what they have used. The size is that of sizing/rule.h. */
#pragma once

#include "sizing/siblings.h"

/* Peaks are counted by the tenth of the request that they lie in. The last count is of the jobs
 * that passed the request, or were killed or stopped for want of memory. */
enum { ADVICE_TENTHS = 10 };

struct advice {
    struct sizing sizing;
    unsigned succeeded, lost_runs;
    unsigned killed;      /* The jobs that lost a process to the OOM killer. */
    unsigned by_htcondor; /* The jobs whose peak is HTCondor's figure. */
    bool fell_short;      /* A lowered run has ended badly. */
    uint32_t first_cluster, last_cluster;
    double cores; /* The most that one of them has asked for, and at least 1. */
    double median_peak_bytes;
    unsigned histogram[ADVICE_TENTHS + 1]; /* All 0 if the request is unknown. */
    double request_mib; /* NaN until one of them has succeeded, or has needed more than it asked. */
};

/* Reorders the group. */
struct advice advice_for(struct sibling_group group);

/* A run as its node knows it. `how` is what job_ended_how() gives, and `stopped` says that slotmem
 * has held or evicted it. It has no id and no labels. */
struct sibling advice_run_on_node(const struct ended_job *run, const char *how, bool stopped);

/* A node cannot see that a job was lowered. So a run of a cluster that failed with a smaller
 * request than another had is taken for one that fell short. */
void advice_find_shortfalls(struct sibling_group runs);
