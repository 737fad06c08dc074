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

struct rule {
    const char *name, *transforms, *expression;
    /* One that does not name the request may still read it through another attribute. If it fails
     * at the present size too, it is about the moment of submission. */
    bool only_if_met_now;
};

static void try_size(struct trial *trial, const struct raise *raise, double mib) {
    trial->ad = is_raise(raise) && !isnan(mib) ? raise->ad : NULL;
    TEXT_FORMAT(trial->changes, "RequestMemory = %.0f\nSlotmemTried = %.0f\n", mib, mib);
}

/* All the jobs' searches go on side by side, so hundreds take no more calls than one. */
static bool apply_rule(struct condor *condor, struct rule rule, struct raise *raises,
                       size_t count) {
    if (!rule.expression)
        return true;
    static struct search searches[BATCH_JOBS];
    static struct trial trials[BATCH_JOBS];
    for (size_t i = 0; i < count; i++)
        try_size(&trials[i], &raises[i], rule.only_if_met_now ? raises[i].present_mib : NAN);
    if (!whole_ads_evaluate(condor, trials, count, rule.transforms, rule.expression))
        return false;
    for (size_t i = 0; i < count; i++) {
        searches[i] = search_begin(&raises[i]);
        if (trials[i].ad && trials[i].result != 1)
            searches[i].allowed = raises[i].mib;
    }
    for (bool searching = true; searching;) {
        searching = false;
        for (size_t i = 0; i < count; i++)
            try_size(&trials[i], &raises[i], search_next(&searches[i], &raises[i]));
        if (!whole_ads_evaluate(condor, trials, count, rule.transforms, rule.expression))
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
            FORMAT("the site's %s allows it no more than %.0f MiB", rule.name,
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
    const struct rule rules[] = {
        {"JOB_TRANSFORM", settings->transforms,
         settings->transforms ? "RequestMemory >= SlotmemTried" : NULL, false},
        {"SUBMIT_REQUIREMENT", NULL, settings->other_rule, true},
        {"SUBMIT_REQUIREMENT", NULL, settings->request_rule, false},
    };
    bool known = test == POOL_IGNORED || apply_pool(condor, settings, test, raises, count);
    for (size_t i = 0; known && count && i < COUNT_OF(rules); i++)
        known = apply_rule(condor, rules[i], raises, count);
    return known;
}
