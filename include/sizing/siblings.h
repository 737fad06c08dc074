/* Siblings are jobs of one owner that do the same step of work with the same request, and so can be
 * expected to use alike. They may be of several submissions. */
#pragma once

#include "condor/job_ad.h"
#include "sizing/rule.h"

/* What is kept of a job. It is small, so that a million fit in 100 MiB. See `struct job_ad`. */
struct sibling {
    const char *owner, *program; /* Labels, which last as long as the set. */
    uint64_t cluster_key;
    uint64_t step_key; /* Siblings have the same, as have jobs that differ only in their request. */
    /* It stands for its workflow's run, or else its cluster. Jobs that came alone all have 0. */
    uint64_t submission_key;
    uint32_t cluster, proc;
    uint32_t task_key;       /* A workflow's attempts at one task have the same, unless it is 0. */
    uint32_t started, ended; /* 0 if unknown. */
    float run_seconds, lost_seconds;
    float requested_mib, allocated_mib, learned_mib, peak_mib, bound_mib, outgrown_mib;
    float current_mib,
        least_mib;  /* What it asks for now, and the least that learning may give it. */
    uint16_t cores; /* 0 if unknown. */
    uint8_t status, lost_runs;
    uint8_t input_class; /* It rises by one as the input doubles. */
    bool measured : 1, starved : 1, killed : 1;
    bool succeeded : 1, may_lower : 1, fell_short : 1;
    bool by_expression : 1; /* Its request is one. */
    bool exempt : 1; /* It opted out, or its owner sizes it by an expression or by retries. */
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

/* The most that it is known or thought to have used, or NaN. */
double sibling_most_mib(const struct sibling *job);

/* What the rule for sizes needs to know of it. */
struct ended_job sibling_outcome(const struct sibling *job);

/* This is a job_ad_visitor, whose context is the set. */
bool siblings_add(const struct job_ad *job, void *set);

/* Puts siblings side by side, once all are added. Of a job that was added twice, as when it left
 * the queue for the history between two queries, the one that has got further stays. */
void siblings_sort(struct siblings *set);

/* Gives each later attempt at a task, as its `least_mib`, what a retry of the attempt that was
 * stopped would have asked for. It reorders the group. */
void siblings_pass_on_stops(struct sibling_group group);

/* Moves on to the next group of a sorted set, or from a zeroed group to the first. The caller may
 * reorder the jobs within a group. */
bool siblings_next(const struct siblings *set, struct sibling_group *group);

#define SIBLINGS_EACH(group, set)                                                                  \
    for (struct sibling_group group = {0}; siblings_next(set, &group);)

void siblings_free(struct siblings *set);
