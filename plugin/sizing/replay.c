#include "sizing/replay.h"

#include "sizing/learner.h"

static const struct {
    enum learn_mode mode;
    bool lends;
} POLICIES[REPLAY_POLICIES] = {
    [REPLAY_ELASTIC] = {LEARN_OFF, true},       [REPLAY_UP] = {LEARN_UP, false},
    [REPLAY_ELASTIC_UP] = {LEARN_UP, true},     [REPLAY_BOTH] = {LEARN_BOTH, false},
    [REPLAY_ELASTIC_BOTH] = {LEARN_BOTH, true},
};

struct endings {
    const struct sibling **at;
    size_t count;
};

bool replay_add(const struct job_ad *job, void *context) {
    struct replay *replay = context;
    replay->records++;
    if (!job_ad_takes_slot(job)) {
        replay->history.left_out.jobs[LEFT_OUT_NO_SLOT]++;
        return true;
    }
    struct job_ad valued = job_ad_valued(job);
    replay->evaluated += job->request_source == REQUEST_EVALUATED;
    replay->taken_from_slot += job->request_source == REQUEST_SLOT;
    /* A job is sized before its first run, and what ended during that run came too late. */
    valued.started = job->first_started;
    /* An export may have a hold's codes, and not the reason that names the size. */
    if (valued.hold.cause == HOLD_OUTGREW && isnan(valued.hold.reached_mib))
        valued.hold.reached_mib = fmin(valued.requested_bytes, valued.learned_bytes) / MIB;
    /* Its owner has raised the request since, so the size that it outgrew stands for the first. */
    double outgrown =
        valued.hold.cause == HOLD_OUTGREW && !job->resized ? valued.hold.reached_mib : NAN;
    if (sizing_slot_mib(outgrown) < sizing_slot_mib(valued.requested_bytes / MIB) &&
        !job->fell_short)
        valued.requested_bytes = outgrown * MIB;
    if (!siblings_add(&valued, &replay->set))
        return false;
    replay->set.jobs.at[replay->set.jobs.count - 1].exempt = job->opted_out || job->own_retries;
    return true;
}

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

/* What the job's ad would show, had it begun at its learned size. Its real runs may have had other
 * sizes, so their stops count only toward its need. If it never finished, they are all that is
 * known, and stay. */
static struct sibling as_learned(const struct sibling *job, double lend_factor) {
    struct sibling run = *job;
    struct replay_need need = replay_need(job);
    double slot = replay_slot_mib(job, job->learned_mib);
    bool fails = replay_fails_lowered(job, job->learned_mib);
    /* HTCondor's figure stands in for the one that slotmem would have had. */
    run.measured = true;
    run.fell_short =
        fails || (job->learned_mib < job->requested_mib && need.mib > slot * lend_factor);
    if (!need.known)
        return run;
    run.peak_mib = (float)need.mib;
    run.outgrown_mib = NAN;
    run.lost_runs = 0;
    for (; slot * lend_factor < need.mib; run.lost_runs++) {
        run.outgrown_mib = (float)(slot * lend_factor);
        slot = replay_next_slot_mib(job, run.outgrown_mib);
    }
    run.lost_seconds = job->lost_runs && job->lost_seconds > 0
                           ? job->lost_seconds / (float)job->lost_runs * (float)run.lost_runs
                           : NAN;
    run.allocated_mib = (float)(fails ? fmax(slot, sizing_slot_mib(job->requested_mib)) : slot);
    run.starved = job->starved && !(run.allocated_mib > job->allocated_mib);
    return run;
}

/* Sets each job's learned size, from the siblings that had ended before it started. Returns whether
 * any job passes the slot that it then gets. */
static bool size_jobs(struct sibling_group by_start, struct endings ended, enum learn_mode mode,
                      double lend_factor, double max_request_mib) {
    struct learner learner = {.requested_mib = by_start.at->requested_mib};
    double most = fmax(max_request_mib, learner.requested_mib);
    size_t known = 0;
    bool any_passes = false;
    VEC_EACH (job, &by_start) {
        job->learned_mib = job->requested_mib;
        if (mode != LEARN_OFF && !job->exempt && job->requested_mib > 0) {
            for (; known < ended.count && ended.at[known]->ended < job->started; known++) {
                struct sibling sibling = as_learned(ended.at[known], lend_factor);
                learner_add(&learner, &sibling, sibling.ended);
            }
            struct learned_size size =
                learner_size(&learner, job, job->may_lower ? mode : LEARN_UP, job->started);
            job->learned_mib = (float)fmin(size.request_mib, most);
        }
        any_passes |= replay_need(job).mib > replay_slot_mib(job, job->learned_mib);
    }
    return any_passes;
}

static bool replay_group(struct replay *replay, struct sibling_group group) {
    VEC_SORT(&group, compare_starts);
    AUTO_FREE const struct sibling **by_end = calloc(group.count, sizeof(struct sibling *));
    if (!by_end)
        return false;
    struct endings ended = {by_end, 0};
    VEC_EACH (job, &group) {
        replay_history_add(&replay->history, job);
        if (job->ended && job->ended >= job->started)
            by_end[ended.count++] = job;
    }
    qsort((void *)by_end, ended.count, sizeof(struct sibling *), compare_ends);
    bool any_passes = true;
    for (enum replay_policy policy = 0; policy < REPLAY_POLICIES; policy++) {
        double factor = POLICIES[policy].lends ? replay->lend_factor : 1;
        /* While no job passes its slot, neither a loan nor a raise changes a size. */
        if (any_passes || policy == REPLAY_BOTH)
            any_passes =
                size_jobs(group, ended, POLICIES[policy].mode, factor, replay->max_request_mib);
        VEC_EACH (job, &group) {
            replay_score_add(&replay->as_numbers[policy], job, job->learned_mib, factor);
            replay_score_add(&replay->as_written[policy], job,
                             job->by_expression ? job->requested_mib : job->learned_mib, factor);
        }
    }
    return true;
}

bool replay_run(struct replay *replay) {
    size_t added = replay->set.jobs.count;
    siblings_sort(&replay->set);
    replay->history.left_out.jobs[LEFT_OUT_REPEATED] = (double)(added - replay->set.jobs.count);
    SIBLINGS_EACH (group, &replay->set)
        if (!replay_group(replay, group))
            return false;
    return true;
}
