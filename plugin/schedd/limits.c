#include "schedd/limits.h"

#include "base/system.h"

static void cap(struct raise *raise, double most_mib, const char *limit) {
    if (raise->mib <= fmax(most_mib, raise->present_mib))
        return;
    raise->mib = fmax(most_mib, raise->present_mib);
    TEXT_COPY(raise->limit, limit);
}

static bool is_raise(const struct raise *raise) {
    return raise->ad && raise->mib > raise->present_mib;
}

/* A rule can only be asked about one size, so the largest that it allows is found by halving. The
 * result is always a size that has been tried. */
struct search {
    double allowed, refused;
};

static struct search search_begin(const struct raise *raise) {
    return (struct search){raise->present_mib, INFINITY};
}

/* NaN once the search is over. */
static double search_next(const struct search *search, const struct raise *raise) {
    if (!is_raise(raise) || search->allowed == raise->mib || search->refused - search->allowed <= 1)
        return NAN;
    if (isinf(search->refused))
        return raise->mib;
    /* The sizes that are tried lie on one grid for all jobs, so that answers can be reused. */
    double step = exp2(floor(log2(search->refused)));
    while (step * (floor(search->allowed / step) + 1) >= search->refused)
        step /= 2;
    return step * (floor(search->allowed / step) + 1);
}

static bool fit_to_pool(struct condor *condor, enum pool_test test, struct raise *raise) {
    struct search search = search_begin(raise);
    for (double mib; !isnan(mib = search_next(&search, raise));) {
        int fits = pool_could_run(condor, raise->ad, test, raise->present_mib, mib);
        if (fits < 0)
            return false;
        *(fits ? &search.allowed : &search.refused) = mib;
        /* Each question costs the collector a call, so one more tells whether to search at all. */
        double least = floor(raise->too_little_mib) + 1;
        if (!fits && least > search.allowed && least <= search.refused) {
            if ((fits = pool_could_run(condor, raise->ad, test, raise->present_mib, least)) < 0)
                return false;
            if (!fits) {
                cap(raise, 0, "no slot that could run it gives more");
                return true;
            }
            search.allowed = least;
        }
    }
    cap(raise, search.allowed,
        FORMAT("no slot that could run it gives more than %.0f MiB", search.allowed));
    return true;
}

static bool apply_pool(struct condor *condor, const struct schedd_settings *settings,
                       enum pool_test test, struct raise *raises, size_t count) {
    const struct raise *first = NULL;
    for (struct raise *raise = raises; raise < raises + count; raise++) {
        if (!is_raise(raise))
            continue;
        double largest = pool_largest_slot_mib(condor);
        /* An access point that only flocks has no way to know its slots. */
        if (largest == 0 && settings->flocks)
            return true;
        if (largest == 0)
            TEXT_COPY(condor->problem, "the collector knows no slot");
        if (!(largest > 0))
            return false;
        cap(raise, largest, FORMAT("the pool's largest slot has %.0f MiB", largest));
        if (first && test == POOL_EVERY_SLOT)
            cap(raise, first->mib, first->limit);
        else if (!fit_to_pool(condor, test, raise))
            return false;
        first = first ? first : raise;
    }
    return true;
}

static void try_size(struct trial *trial, const struct raise *raise, double mib) {
    trial->ad = is_raise(raise) && !isnan(mib) ? raise->ad : NULL;
    TEXT_FORMAT(trial->changes, "RequestMemory = %.0f\nSlotmemTried = %.0f\n", mib, mib);
}

/* All the jobs' searches go on side by side, so hundreds take no more calls than one. */
static bool apply_rule(struct condor *condor, const struct submit_rule *rule,
                       const char *transforms, struct raise *raises, size_t count) {
    static struct search searches[BATCH_JOBS];
    static struct trial trials[BATCH_JOBS];
    for (size_t i = 0; i < count; i++)
        try_size(&trials[i], &raises[i], raises[i].present_mib);
    if (!whole_ads_evaluate(condor, trials, count, transforms, rule->expression))
        return false;
    for (size_t i = 0; i < count; i++) {
        searches[i] = search_begin(&raises[i]);
        /* A rule that does not name the request may read it through another attribute. If such a
         * rule fails at the present size too, it is about the moment of submission. */
        if (trials[i].ad && trials[i].result != 1 && !rule->names_request)
            searches[i].allowed = raises[i].mib;
        if (trials[i].ad && isnan(trials[i].result) && rule->names_request)
            cap(&raises[i], 0, FORMAT("the site's %s cannot be evaluated for it", rule->name));
    }
    for (bool searching = true; searching;) {
        searching = false;
        for (size_t i = 0; i < count; i++)
            try_size(&trials[i], &raises[i], search_next(&searches[i], &raises[i]));
        if (!whole_ads_evaluate(condor, trials, count, transforms, rule->expression))
            return false;
        for (size_t i = 0; i < count; i++) {
            double mib = search_next(&searches[i], &raises[i]);
            if (trials[i].ad)
                *(trials[i].result == 1 ? &searches[i].allowed : &searches[i].refused) = mib;
            searching |= trials[i].ad != NULL;
        }
    }
    for (size_t i = 0; i < count; i++)
        cap(&raises[i], searches[i].allowed,
            FORMAT("the site's %s allows it no more than %.0f MiB", rule->name,
                   searches[i].allowed));
    return true;
}

bool limits_apply(struct condor *condor, const struct schedd_settings *settings,
                  enum pool_test test, struct raise *raises, size_t count) {
    double most = settings->rules.max_request_mib;
    for (struct raise *raise = raises; raise < raises + count; raise++) {
        if (settings->request_protected)
            cap(raise, 0, "the site lets no owner edit RequestMemory");
        cap(raise, most, FORMAT("SLOTMEM_MAX_REQUEST_MEMORY is %.0f MiB", most));
    }
    const struct submit_rule not_cut_down = {"JOB_TRANSFORM", "RequestMemory >= SlotmemTried",
                                             true};
    bool known = test == POOL_IGNORED || apply_pool(condor, settings, test, raises, count);
    if (settings->transforms)
        known = known && apply_rule(condor, &not_cut_down, settings->transforms, raises, count);
    VEC_EACH (rule, &settings->requirements)
        known = known && apply_rule(condor, rule, NULL, raises, count);
    return known;
}

bool limits_fetch_and_apply(struct condor *condor, const struct schedd_settings *settings,
                            enum pool_test test, struct batch *batch, struct raise *raises) {
    bool raising = false;
    for (size_t i = 0; i < batch->count; i++)
        raising |= raises[i].mib > raises[i].present_mib;
    if (raising && !batch_fetch(condor, batch))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (!(raises[i].ad = batch_ad(batch, i)))
            raises[i].mib = raises[i].present_mib;
    return limits_apply(condor, settings, test, raises, batch->count);
}
