#include "sizing/replay.h"

#include "sizing/learner.h"
#include "sizing/rule.h"

#include <stdlib.h>

static int compare_starts(const void *a, const void *b) {
    return ORDER(((const struct sibling *)a)->started, ((const struct sibling *)b)->started);
}

static int compare_ends(const void *a, const void *b) {
    const struct sibling *first = *(const struct sibling *const *)a;
    const struct sibling *second = *(const struct sibling *const *)b;
    int order = ORDER(first->ended, second->ended);
    order = order ? order : ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

/* What the job's ad would show, had it begun at its learned size. */
static struct sibling as_learned(const struct sibling *job) {
    struct sibling run = *job;
    /* HTCondor's figure stands in for the one that slotmem would have had. */
    run.measured = true;
    run.allocated_mib = (float)sizing_slot_mib(job->learned_mib);
    run.fell_short = job->learned_mib < job->requested_mib && job->peak_mib > run.allocated_mib;
    while (run.allocated_mib < job->peak_mib) {
        run.outgrown_mib = run.allocated_mib;
        run.allocated_mib = (float)sizing_slot_mib(
            fmax(sizing_after_stop_mib(run.allocated_mib), job->requested_mib));
    }
    return run;
}

/* Sets each job's learned size, from the siblings that had ended before it started. */
static bool replay_group(struct sibling_group group, double max_request_mib) {
    VEC_SORT(&group, compare_starts);
    AUTO_FREE const struct sibling **by_end = calloc(group.count, sizeof(struct sibling *));
    if (!by_end)
        return false;
    size_t ended = 0;
    VEC_EACH (job, &group)
        if (job->ended && job->ended >= job->started)
            by_end[ended++] = job;
    qsort((void *)by_end, ended, sizeof(struct sibling *), compare_ends);
    struct learner learner = {.requested_mib = group.at->requested_mib};
    double most = fmax(max_request_mib, learner.requested_mib);
    size_t known = 0;
    VEC_EACH (job, &group) {
        for (; known < ended && by_end[known]->ended < job->started; known++) {
            struct sibling sibling = as_learned(by_end[known]);
            learner_add(&learner, &sibling, sibling.ended);
        }
        job->learned_mib = job->requested_mib;
        if (!job->exempt && job->requested_mib > 0) {
            enum learn_mode mode = job->may_lower ? LEARN_BOTH : LEARN_UP;
            double size = learner_size(&learner, job, mode, job->started).request_mib;
            job->learned_mib = (float)fmin(size, most);
        }
    }
    return true;
}

/* The MiB of all the job's runs. One that is too small is charged in full. */
static double allocated_mib(const struct sibling *job, double request) {
    double slot = sizing_slot_mib(request);
    double sum = slot;
    while (slot < job->peak_mib) {
        slot = sizing_slot_mib(fmax(sizing_after_stop_mib(slot), job->requested_mib));
        sum += slot;
    }
    return sum;
}

static void score(struct replay_score *total, const struct sibling *job) {
    total->lowered += job->learned_mib < job->requested_mib;
    total->raised += job->learned_mib > job->requested_mib;
    if (isnan(job->peak_mib + job->run_seconds + job->requested_mib))
        return;
    bool fitted = job->peak_mib <= sizing_slot_mib(job->requested_mib);
    bool fits = job->peak_mib <= sizing_slot_mib(job->learned_mib);
    total->scored++;
    total->by_htcondor += !job->measured;
    total->reruns += fitted && !fits;
    total->spared += fits && !fitted;
    total->used += (double)job->peak_mib * job->run_seconds;
    total->as_requested += allocated_mib(job, job->requested_mib) * job->run_seconds;
    total->as_learned += allocated_mib(job, job->learned_mib) * job->run_seconds;
}

bool replay_run(struct siblings *set, double max_request_mib, struct replay_score *out) {
    *out = (struct replay_score){0};
    SIBLINGS_EACH (group, set) {
        if (!replay_group(group, max_request_mib))
            return false;
        VEC_EACH (job, &group)
            score(out, job);
    }
    return true;
}
