#include "sizing/raise.h"

/* A run that was stopped never showed what it needs, and a small slot costs less than a second
 * stop. */
static const double MIN_AFTER_STOP_MIB = 384;

/* These are shares of a whole run. Where the ad does not tell, a stop is taken to come halfway.
 * Even one at the very start costs a new match and the transfer of the input. */
static const double USUAL_LOSS = 0.5, LEAST_LOSS = 0.1;

/* Two jobs that size themselves take about the same share of their slots. */
static const double SHARE_TOLERANCE = 0.05;

/* The samples can miss the peak of a run that is shorter than this. */
static const double SHORT_SECONDS = 60;

struct need {
    double fits_mib; /* It would be stopped in a smaller slot. */
    double size_mib; /* The slot that it would be given. */
    double used_mib; /* What it would take from the node in a smaller slot, on a loan. */
    double loss;
};

static bool was_stopped(const struct sibling *job, double requested) {
    return job->outgrown_mib >= requested || (job->killed && !(job->allocated_mib < requested));
}

static bool was_raised(const struct sibling *job) {
    return job->learned_mib > job->requested_mib;
}

/* A job that has finished in the slot that it asked for has fitted, whatever was measured. */
static bool is_known_to_fit(const struct sibling *job, double own_slot) {
    bool missed = !job->measured || (job->bound_mib > own_slot && job->run_seconds < SHORT_SECONDS);
    return job->succeeded && !(missed && job->allocated_mib > own_slot);
}

static double slot_by_rule(const struct sibling *job) {
    struct sizing sizing = sizing_begin();
    struct ended_job outcome = sibling_outcome(job);
    outcome.peak_upper_bytes = job->outgrown_mib * MIB;
    sizing_add(&sizing, &outcome);
    return sizing_slot_mib(sizing_request_mib(&sizing));
}

/* A slot that a job has finished in is enough for it, however full it was. */
static struct need need_of_stopped(const struct sibling *job, double requested) {
    double size = slot_by_rule(job);
    if (!job->succeeded || job->killed) {
        size = fmax(size, MIN_AFTER_STOP_MIB);
        return (struct need){size, size, 0, USUAL_LOSS};
    }
    double fits = fmax(job->peak_mib, fmax(job->outgrown_mib, sizing_slot_mib(requested)) + 1);
    double loss = job->lost_seconds / job->run_seconds / fmax(job->lost_runs, 1);
    if (fits <= job->allocated_mib)
        size = fmin(size, job->allocated_mib);
    size = fmax(size, sizing_slot_mib(fits));
    return (struct need){fits, size, 0, isnan(loss) ? USUAL_LOSS : fmin(fmax(loss, LEAST_LOSS), 1)};
}

/* A job in a raised slot may fill whatever it is given. So it shows a need only if it took a larger
 * share of its slot than any sibling did of the slot that was asked for. */
static struct need need_of(const struct sibling *job, double requested, double usual_share) {
    if (was_stopped(job, requested))
        return need_of_stopped(job, requested);
    double peak = job->peak_mib;
    if (!(peak > sizing_slot_mib(requested)))
        return (struct need){0};
    if (was_raised(job) && peak / job->allocated_mib > usual_share + SHARE_TOLERANCE)
        return (struct need){fmin(peak, job->allocated_mib),
                             fmin(slot_by_rule(job), job->allocated_mib), peak, USUAL_LOSS};
    return (struct need){.used_mib = peak <= job->allocated_mib ? 0 : peak};
}

/* The MiB of all the runs that the job would take, if it began in that slot. */
static double cost_of(const struct need *need, double slot) {
    double lost = 0;
    while (slot < need->fits_mib) {
        lost += need->loss * slot;
        slot = sizing_slot_mib(sizing_after_stop_mib(slot));
    }
    return lost + fmax(slot, need->used_mib);
}

static double total_cost(const struct need *needs, size_t count, double slot) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += cost_of(&needs[i], slot);
    return sum;
}

/* The slot with which these jobs would have cost the least. */
static double cheapest_slot(const struct need *needs, size_t count, double own_slot) {
    double best = own_slot, least = total_cost(needs, count, own_slot);
    for (size_t i = 0; i < count; i++) {
        double size = needs[i].size_mib;
        double cost = size > own_slot ? total_cost(needs, count, size) : INFINITY;
        if (cost < least) {
            least = cost;
            best = size;
        }
    }
    return best;
}

static int compare_last_first(const void *a, const void *b) {
    const struct sibling *first = *(const struct sibling *const *)a;
    const struct sibling *second = *(const struct sibling *const *)b;
    return ORDER(second->cluster, first->cluster) ?: ORDER(second->proc, first->proc);
}

struct raise_verdict raise_weigh(const struct sibling **jobs, size_t count, double requested_mib) {
    struct raise_verdict verdict = {.mib = requested_mib};
    double own_slot = sizing_slot_mib(requested_mib), usual_share = 0;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const struct sibling *job = jobs[i];
        bool may_need_more = was_stopped(job, requested_mib) || was_raised(job);
        any |= may_need_more;
        if (job->succeeded && !may_need_more && job->peak_mib <= own_slot)
            usual_share = fmax(usual_share, job->peak_mib / fmax(job->allocated_mib, own_slot));
    }
    if (!any || !(own_slot > 0))
        return verdict;
    qsort((void *)jobs, count, sizeof *jobs, compare_last_first);
    struct need needs[RAISE_WINDOW];
    for (size_t i = 0; i < count && verdict.siblings < RAISE_WINDOW; i++) {
        struct need need = need_of(jobs[i], requested_mib, usual_share);
        if (!need.fits_mib && !is_known_to_fit(jobs[i], own_slot))
            continue;
        needs[verdict.siblings++] = need;
        verdict.short_siblings += need.fits_mib > 0;
    }
    size_t latest = verdict.siblings < RAISE_LATEST ? verdict.siblings : RAISE_LATEST;
    double slot = fmin(cheapest_slot(needs, verdict.siblings, own_slot),
                       cheapest_slot(needs, latest, own_slot));
    verdict.mib = slot > own_slot ? slot : requested_mib;
    return verdict;
}
