#include "account/learner.h"

static const double SLOT_STEP_MIB = 128;

/* A run that was stopped never showed what it needs. A small slot costs less than a second stop. */
static const double PEAK_MARGIN = 1.2, STOPPED_MARGIN = 1.5, MIN_AFTER_STOP_MIB = 384;

/* A raise costs every sibling memory, so it is not made for a need that under a tenth of them had.
 * Lowering causes reruns of its own, so it passes over just one peak in a hundred. */
enum { RAISE_SKIPS_ONE_IN = 10, LOWER_SKIPS_ONE_IN = 100, MIN_TO_LOWER = 3, STANDARD_ERRORS = 3 };

double learner_slot_mib(double request_mib) {
    return ceil(request_mib / SLOT_STEP_MIB) * SLOT_STEP_MIB;
}

static struct evidence evidence_of(const struct sibling *job, double requested, double time) {
    double peak = fmaxf(job->peak_mib, 0);
    bool proven = job->succeeded && job->measured;
    double stopped_at = proven ? NAN : job->outgrown_mib;
    if (job->killed)
        stopped_at = fmax(stopped_at, job->bound_mib);
    struct evidence evidence = {
        .time = time,
        .needed_mib = peak > learner_slot_mib(requested) ? PEAK_MARGIN * peak : 0,
        .bound_mib = fmax(peak, fmaxf(job->bound_mib, job->outgrown_mib)),
        .proven = proven,
    };
    /* Its last run may have been lighter than the one that was stopped. */
    if (proven && job->outgrown_mib >= requested)
        evidence.needed_mib = PEAK_MARGIN * fmax(peak, job->outgrown_mib);
    if (stopped_at >= requested)
        evidence.needed_mib = fmax(STOPPED_MARGIN * fmax(stopped_at, peak), MIN_AFTER_STOP_MIB);
    if (stopped_at > 0 || job->starved)
        evidence.bound_mib = fmax(evidence.bound_mib, requested);
    return evidence;
}

static size_t kept(const struct learner *learner) {
    return learner->count < LEARNER_WINDOW ? learner->count : LEARNER_WINDOW;
}

void learner_add(struct learner *learner, const struct sibling *job, double time) {
    struct evidence evidence = evidence_of(job, learner->requested_mib, time);
    /* A job that failed or still runs may be far from its peak, so it counts only upward. */
    bool counts = job->succeeded ? evidence.bound_mib > 0 : evidence.needed_mib > 0;
    if (!counts && evidence.bound_mib > 0) {
        counts = evidence.bound_mib >= learner->requested_mib;
        counts |= evidence.bound_mib > learner_size(learner, LEARN_BOTH, time).request_mib;
    }
    if (counts)
        learner->latest[learner->count++ % LEARNER_WINDOW] = evidence;
}

/* The largest of some numbers, in falling order. */
struct largest {
    double at[LEARNER_WINDOW / RAISE_SKIPS_ONE_IN + 1];
};

static void rank(struct largest *largest, size_t places, double number) {
    size_t place = places;
    for (; place && number > largest->at[place - 1]; place--)
        if (place < places)
            largest->at[place] = largest->at[place - 1];
    if (place < places)
        largest->at[place] = number;
}

struct learned_size learner_size(const struct learner *learner, enum learn_mode mode, double now) {
    struct learned_size learned = {.request_mib = learner->requested_mib};
    struct largest needs = {0};
    struct largest bounds = {0};
    unsigned proven = 0;
    double sum = 0;
    double squares = 0;
    for (const struct evidence *each = learner->latest; each < learner->latest + kept(learner);
         each++) {
        if (each->time < now - LEARNER_MAX_AGE_SECONDS)
            continue;
        learned.siblings++;
        learned.short_siblings += each->needed_mib > 0;
        rank(&needs, COUNT_OF(needs.at), each->needed_mib);
        rank(&bounds, LEARNER_WINDOW / LOWER_SKIPS_ONE_IN + 1, each->bound_mib);
        proven += each->proven;
        sum += each->proven ? each->bound_mib : 0;
        squares += each->proven ? each->bound_mib * each->bound_mib : 0;
    }
    double needed = needs.at[learned.siblings / RAISE_SKIPS_ONE_IN];
    if (needed > 0 && mode != LEARN_OFF) {
        learned.request_mib = learner_slot_mib(needed);
    } else if (proven >= MIN_TO_LOWER && mode == LEARN_BOTH) {
        /* The largest of n draws falls short of a uniform range's end by about 1/n of it. The
         * second term allows for siblings that differ. Both shrink as more of them end. */
        double peak = bounds.at[learned.siblings / LOWER_SKIPS_ONE_IN];
        double variance = fmax(squares - sum * sum / proven, 0) / (proven - 1);
        double margin = peak / proven + STANDARD_ERRORS * sqrt(variance / proven);
        learned.request_mib = fmin(learner_slot_mib(peak + margin), learner->requested_mib);
        learned.peak_mib = peak;
    }
    return learned;
}
