#include "sizing/siblings.h"

#include <search.h>

static int compare_labels(const void *a, const void *b) {
    return strcmp(a, b);
}

/* Returns the set's one copy of the label, or NULL if memory has run out. */
static const char *shared_label(struct siblings *set, const char *label) {
    char **found = tfind(label, &set->labels, compare_labels);
    if (found)
        return *found;
    char *copy = strdup(label);
    if (copy && tsearch(copy, &set->labels, compare_labels))
        return copy;
    free(copy);
    return NULL;
}

static uint64_t key_of(uint64_t owner, uint64_t first, uint64_t second) {
    const uint64_t parts[] = {owner, first, second};
    return text_hash((const char *)parts, sizeof parts);
}

static uint32_t whole(double number, double most) {
    return number >= 0 && number <= most ? (uint32_t)number : 0;
}

struct sibling sibling_of(const struct job_ad *job) {
    uint64_t cluster = key_of(job->owner_key, job->schedd_key, (uint64_t)job->cluster);
    const struct work *work = &job->work;
    return (struct sibling){
        .cluster_key = cluster,
        .step_key = work->step_key ? key_of(job->owner_key, work->step_key, 0) : cluster,
        .submission_key = work->run_key ? key_of(job->owner_key, job->schedd_key, ~work->run_key)
                          : job->proc > 0 || job->cluster_jobs > 1 ? cluster
                                                                   : 0,
        .cluster = (uint32_t)job->cluster,
        .proc = (uint32_t)job->proc,
        .task_key = work->task_key,
        .started = whole(job->started, UINT32_MAX),
        .ended = whole(job->ended, UINT32_MAX),
        .run_seconds = (float)job->run_seconds,
        .lost_seconds = (float)job->earlier_seconds,
        .requested_mib = (float)(job->requested_bytes / MIB),
        .allocated_mib = (float)(job->allocated_bytes / MIB),
        .learned_mib = (float)(job->learned_bytes / MIB),
        .peak_mib = (float)(job->peak_bytes / MIB),
        .bound_mib = (float)(job->bound_bytes / MIB),
        .outgrown_mib = (float)job->hold.reached_mib,
        .current_mib = (float)(job->current_bytes / MIB),
        /* Only a first run is lowered, and what a retry has been given is never taken away. */
        .least_mib = (float)((job->raised ? job->current_bytes
                              : job->runs ? job->requested_bytes
                                          : 0) /
                             MIB),
        .cores = (uint16_t)whole(ceil(job->cores), UINT16_MAX),
        .status = (uint8_t)whole(job->status, UINT8_MAX),
        .lost_runs = (uint8_t)fmin(job->lost_runs, UINT8_MAX),
        .input_class = (uint8_t)ceil(log2(fmax(job->input_bytes / MIB, 1))),
        .measured = job->measured,
        .starved = job->starved,
        .killed = job->killed,
        .succeeded = job_ad_succeeded(job),
        .fell_short = job->fell_short,
        .may_lower = job->may_lower,
        .by_expression = job->own_expression,
        .exempt = job->opted_out || job->own_expression || job->own_retries,
    };
}

double sibling_most_mib(const struct sibling *job) {
    return fmaxf(job->peak_mib, fmaxf(job->bound_mib, job->outgrown_mib));
}

struct ended_job sibling_outcome(const struct sibling *job) {
    double allocated = isnan(job->allocated_mib) ? job->requested_mib : job->allocated_mib;
    /* Until a later run succeeds, the one that was stopped is all that is known of its need. A hold
     * comes with no last update from the starter, so its reason may name a higher peak. */
    bool stopped = !job->succeeded && job->outgrown_mib > 0;
    return (struct ended_job){
        .requested_bytes = job->requested_mib * MIB,
        .allocated_bytes = (stopped ? fmin(allocated, job->outgrown_mib) : allocated) * MIB,
        .peak_bytes = (stopped ? fmaxf(job->peak_mib, job->outgrown_mib) : job->peak_mib) * MIB,
        .peak_upper_bytes = fmaxf(stopped ? NAN : job->bound_mib, job->outgrown_mib) * MIB,
        .run_seconds = job->run_seconds,
        .oom_killed = stopped || job->killed,
        .starved = job->starved,
        .fell_short = job->fell_short,
        .unfinished = !job->succeeded,
    };
}

bool siblings_add(const struct job_ad *job, void *set) {
    struct siblings *siblings = set;
    struct sibling sibling = sibling_of(job);
    sibling.owner = shared_label(siblings, job->owner);
    sibling.program = shared_label(siblings, job->work.step);
    return sibling.owner && sibling.program && VEC_ADD(&siblings->jobs, sibling);
}

static int compare_ids(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    int order = ORDER(first->cluster, second->cluster);
    order = order ? order : ORDER(first->cluster_key, second->cluster_key);
    order = order ? order : ORDER(first->proc, second->proc);
    return order ? order : ORDER(second->ended, first->ended);
}

static int compare_groups(const struct sibling *first, const struct sibling *second) {
    int order = ORDER(first->step_key, second->step_key);
    return order ? order : ORDER(fmaxf(first->requested_mib, 0), fmaxf(second->requested_mib, 0));
}

static int compare_groups_and_ids(const void *a, const void *b) {
    int order = compare_groups(a, b);
    return order ? order : compare_ids(a, b);
}

void siblings_sort(struct siblings *set) {
    VEC_SORT(&set->jobs, compare_ids);
    size_t kept = 0;
    VEC_EACH (job, &set->jobs) {
        struct sibling *last = kept ? &set->jobs.at[kept - 1] : NULL;
        bool same_cluster = last && last->cluster_key == job->cluster_key;
        if (same_cluster && last->proc == job->proc)
            continue;
        /* Not every ad says how many jobs its cluster has. */
        if (same_cluster && !last->submission_key)
            last->submission_key = job->submission_key;
        set->jobs.at[kept++] = *job;
    }
    set->jobs.count = kept;
    VEC_SORT(&set->jobs, compare_groups_and_ids);
}

static int compare_tasks(const struct sibling *first, const struct sibling *second) {
    return ORDER(first->submission_key, second->submission_key)
               ?: ORDER(first->task_key, second->task_key) ?: ORDER(first->proc, second->proc);
}

static int compare_attempts(const void *a, const void *b) {
    return compare_tasks(a, b) ?: compare_ids(a, b);
}

static bool has_ended_stopped(const struct sibling *job) {
    return job->task_key && job->ended && !job->succeeded &&
           job->outgrown_mib >= job->requested_mib;
}

void siblings_pass_on_stops(struct sibling_group group) {
    if (!VEC_FIND(job, &group, has_ended_stopped(job)))
        return;
    VEC_SORT(&group, compare_attempts);
    double mib = 0;
    VEC_EACH (job, &group) {
        if (job > group.at && compare_tasks(job - 1, job))
            mib = 0;
        job->least_mib = fmaxf(job->least_mib, (float)mib);
        if (has_ended_stopped(job))
            mib = fmax(mib, sizing_after_stop_mib(fmaxf(job->outgrown_mib, job->peak_mib)));
    }
}

bool siblings_next(const struct siblings *set, struct sibling_group *group) {
    size_t first = group->at ? (size_t)(group->at - set->jobs.at) + group->count : 0;
    if (first == set->jobs.count)
        return false;
    *group = (struct sibling_group){set->jobs.at + first, 1};
    while (first + group->count < set->jobs.count &&
           !compare_groups(group->at, group->at + group->count))
        group->count++;
    return true;
}

void siblings_free(struct siblings *set) {
    VEC_FREE(&set->jobs);
    tdestroy(set->labels, free);
    set->labels = NULL;
}
