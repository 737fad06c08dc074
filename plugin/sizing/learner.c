#include "sizing/learner.h"

#include "sizing/raise.h"

/* A few jobs of an earlier submission may have been a trial, so more of those are needed. Once the
 * job's own submission has many, the others are left out. */
enum { MIN_OWN_TO_LOWER = 3, MIN_TO_LOWER = 10, ENOUGH_OWN = 32 };

static size_t kept(const struct learner *learner) {
    return learner->count < LEARNER_WINDOW ? learner->count : LEARNER_WINDOW;
}

static bool is_proven(const struct sibling *job) {
    return job->succeeded && job->measured;
}

/* A job that failed or still runs may be far from its peak, so it counts only if it has passed all
 * that are known. A thousand that crash at their start then push no other out. */
static bool tells_anything(const struct learner *learner, const struct sibling *job) {
    double most = sibling_most_mib(job);
    if (job->succeeded || !(most > 0) || job->outgrown_mib > 0)
        return most > 0;
    for (size_t i = 0; i < kept(learner); i++)
        if (sibling_most_mib(&learner->latest[i].job) >= most)
            return false;
    return true;
}

void learner_add(struct learner *learner, const struct sibling *job, double time) {
    if (job->fell_short)
        learner->fell_short_at = time;
    if (tells_anything(learner, job))
        learner->latest[learner->count++ % LEARNER_WINDOW] = (struct evidence){time, *job};
}

struct witnesses {
    const struct sibling *at[LEARNER_WINDOW];
    size_t count;
};

static void keep_own_if_enough(struct witnesses *all, const struct sibling *job, size_t enough) {
    size_t own = 0;
    VEC_EACH (each, all)
        own += (*each)->submission_key == job->submission_key;
    if (own >= enough)
        VEC_KEEP(each, all, (*each)->submission_key == job->submission_key);
}

static struct learned_size lowered(struct witnesses all, const struct sibling *job,
                                   double requested_mib) {
    /* A job with a much smaller input says nothing of this one. */
    VEC_KEEP(each, &all, (*each)->input_class + 1 >= job->input_class);
    keep_own_if_enough(&all, job, ENOUGH_OWN);
    struct sizing sizing = sizing_begin();
    unsigned proven = 0, own = 0;
    VEC_EACH (each, &all) {
        struct ended_job outcome = sibling_outcome(*each);
        /* HTCondor's own figure can miss a peak, so it too counts only upward. */
        outcome.unfinished = !is_proven(*each);
        sizing_add(&sizing, &outcome);
        proven += is_proven(*each);
        own += is_proven(*each) && (*each)->submission_key == job->submission_key;
    }
    double mib = sizing_slot_mib(sizing_request_mib(&sizing));
    bool enough = own >= MIN_OWN_TO_LOWER || proven >= MIN_TO_LOWER;
    return (struct learned_size){enough && mib < requested_mib ? mib : requested_mib, proven,
                                 .peak_mib = sizing.peak_upper_bytes / MIB};
}

struct learned_size learner_size(const struct learner *learner, const struct sibling *job,
                                 enum learn_mode mode, double now) {
    double requested = learner->requested_mib, oldest = now - LEARNER_MAX_AGE_SECONDS;
    struct witnesses all = {.count = 0};
    for (size_t i = 0; mode != LEARN_OFF && i < kept(learner); i++)
        if (learner->latest[i].time >= oldest)
            all.at[all.count++] = &learner->latest[i].job;
    struct witnesses for_raise = all;
    keep_own_if_enough(&for_raise, job, RAISE_LATEST);
    struct raise_verdict raise = raise_weigh(for_raise.at, for_raise.count, requested);
    if (raise.mib > requested)
        return (struct learned_size){raise.mib, raise.siblings, raise.short_siblings, NAN};
    if (mode != LEARN_BOTH || (learner->fell_short_at && learner->fell_short_at >= oldest))
        return (struct learned_size){.request_mib = requested};
    return lowered(all, job, requested);
}
