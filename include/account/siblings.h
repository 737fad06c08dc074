/* Siblings are jobs of one owner that can be expected to use alike. They asked for the same, and
 * are of one cluster or, where a cluster has one job, as a DAG's nodes do, of one executable. */
#pragma once

#include "condor/job_ad.h"

/* What is kept of a job. It is small, so that a million fit in 80 MiB. See `struct job_ad`. */
struct sibling {
    const char *owner, *program; /* Labels, which last as long as the set. */
    uint64_t cluster_key, program_key;
    uint32_t cluster, proc;
    uint32_t started, ended; /* 0 if unknown. */
    float run_seconds;
    float requested_mib, allocated_mib, learned_mib, peak_mib, bound_mib, outgrown_mib;
    float current_mib,
        least_mib; /* What it asks for now, and the least that learning may give it. */
    uint8_t status, lost_runs;
    bool measured : 1, starved : 1, killed : 1;
    bool succeeded : 1; /* It ran to its end, with no signal and no exit code but 0. */
    bool may_lower : 1;
    bool exempt : 1; /* It opted out, or its owner sizes it by an expression or by retries. */
    bool alone : 1;  /* Its cluster has no other job. */
};

/* A zeroed set is empty. */
struct siblings {
    VEC(struct sibling) jobs;
    void *labels;
};

struct sibling_group {
    struct sibling *at; /* In the order of their ids. VEC_EACH takes a group too. */
    size_t count;
};

/* It has no labels. */
struct sibling sibling_of(const struct job_ad *job);

/* Siblings have the same key, and so have jobs that differ only in their request. */
uint64_t sibling_group_key(const struct sibling *job);

/* This is a job_ad_visitor, whose context is the set. */
bool siblings_add(const struct job_ad *job, void *set);

/* Puts siblings side by side, once all are added. Of a job that was added twice, as when it left
 * the queue for the history between two queries, the one that has got further stays. */
void siblings_sort(struct siblings *set);

/* Moves on to the next group of a sorted set, or from a zeroed group to the first. The caller may
 * reorder the jobs within a group. */
bool siblings_next(const struct siblings *set, struct sibling_group *group);

#define SIBLINGS_EACH(group, set)                                                                  \
    for (struct sibling_group group = {0}; siblings_next(set, &group);)

void siblings_free(struct siblings *set);
