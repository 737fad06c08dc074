#include "loan/plan.h"

#include "loan/overcommit.h"
#include "loan/scores.h"

/* A job that stops short gets its own limit back soon, but the kernel may first keep it asleep for
 * two seconds. One that has really borrowed waits longer, so that it does not fill the journal. */
static const double STOPPED_SHORT_SECONDS = 2.5, UNUSED_SECONDS = 5;

static const double DYING_SECONDS = 5;

/* A job's next charge could pass a limit that is nearer than this. */
static const double LEAST_SLACK_BYTES = 512 * KIB;

#define EACH_LOAN(loan, lending)                                                                   \
    VEC_EACH (loan, &(lending)->loans)                                                             \
        if (isfinite(loan->own_bytes))

static double whole_mib(double bytes) {
    return ceil(bytes / MIB) * MIB;
}

static bool is_lent(const struct loan *loan) {
    return loan->level_bytes > loan->own_bytes;
}

static double step_of(const struct loan *loan) {
    return whole_mib(fmax(loan->own_bytes / 4, 32 * MIB));
}

static double next_step(const struct loan *loan) {
    return fmin(step_of(loan), loan->ceiling_bytes - loan->level_bytes);
}

static double least_step(const struct loan *loan) {
    return step_of(loan) / 4;
}

static double promised(const struct loan *loan) {
    return fmax(loan->empty || loan->gives_way ? 0 : loan->level_bytes, loan->found.held_bytes);
}

/* What a borrower at rest does not use is as idle as any other job's. One that has not passed its
 * allocation may never do so, and must not keep a whole step from those that have. */
static double about_to_take(const struct lending *lending, const struct loan *loan) {
    if (!is_lent(loan) ||
        !(loan->demand.growing || lending->now - loan->lent_at < STOPPED_SHORT_SECONDS))
        return 0;
    double bytes = fmax(loan->level_bytes - loan->found.held_bytes, 0) * !loan->empty;
    return loan_is_in_use(loan) ? bytes : fmin(bytes, least_step(loan));
}

/* What would be left if the borrowers that grow filled their limits. Without `of_idle`, all do. */
static double room(const struct lending *lending, bool of_idle) {
    double bytes = of_idle ? lending->available_bytes : lending->capacity_bytes;
    EACH_LOAN (loan, lending)
        bytes -= of_idle ? about_to_take(lending, loan) : promised(loan);
    return bytes;
}

/* Files that a job has mapped count as available, but it would be slowed if it lost them. */
double loans_idle_spare(const struct lending *lending) {
    double bytes = room(lending, true) - lending->reserve_bytes;
    EACH_LOAN (loan, lending)
        bytes -= is_lent(loan) ? 0 : loan->found.mapped_bytes;
    return floor(bytes / MIB) * MIB;
}

double loans_spare(const struct lending *lending) {
    if (lending->lends_idle)
        return loans_idle_spare(lending);
    return floor((room(lending, false) - lending->reserve_bytes - lending->offered_bytes) / MIB) *
           MIB;
}

/* Loans are made down to the reserve, and called back only at half of it. A job that freed memory
 * while the node was read must cost no borrower its life, so the doubt is in their favour. */
static double shortfall(const struct lending *lending, bool of_idle) {
    double doubt = of_idle ? 0 : lending->uncertain_bytes;
    return lending->reserve_bytes / 2 - room(lending, of_idle) - doubt;
}

/* Opportunistic jobs go by the memory that is really free, whether the kernel's order holds or not.
 */
bool loans_are_short(const struct lending *lending) {
    return shortfall(lending, lending->guaranteed) > 0 ||
           (!lending->guaranteed && shortfall(lending, true) > 0 &&
            VEC_FIND(loan, &lending->loans, loan->backing == BACKING_OPPORTUNISTIC));
}

static bool fits_own_limit(const struct loan *loan) {
    return loan->demand.bytes + LEAST_SLACK_BYTES <= loan->own_bytes;
}

static void give_back(const struct lending *lending, struct loan *loan) {
    loan->level_bytes = loan->own_bytes;
    demand_rest(&loan->demand, loan->level_bytes, lending->now);
}

static bool has_stopped_short(const struct lending *lending, const struct loan *loan) {
    bool approaches = loan->demand.growing && loan->demand.bytes > loan->own_bytes * 15 / 16;
    return !approaches && lending->now - loan->lent_at >= STOPPED_SHORT_SECONDS &&
           (!loan->over_at || lending->now - loan->over_at >= UNUSED_SECONDS);
}

/* A job that may no longer borrow has nothing to wait for. */
static void recall_unused(const struct lending *lending, struct loan *loan) {
    double needed = loan->demand.bytes;
    if (fits_own_limit(loan)) {
        if (has_stopped_short(lending, loan) || !(loan->ceiling_bytes > loan->own_bytes))
            give_back(lending, loan);
        return;
    }
    loan->over_at = lending->now;
    if (lending->now - loan->lent_at >= UNUSED_SECONDS &&
        loan->level_bytes > needed + 2 * step_of(loan))
        loan->level_bytes = whole_mib(needed + step_of(loan));
}

static double level_in_use(const struct loan *loan) {
    return whole_mib(loan->demand.bytes + 2 * LEAST_SLACK_BYTES);
}

typedef bool loan_test(const struct lending *lending, const struct loan *loan);

/* Of the jobs that pass the test, this is the one that would lose the least work. */
static struct loan *cheapest(const struct lending *lending, loan_test *test) {
    struct loan *best = NULL;
    EACH_LOAN (loan, lending)
        if (!loan->stopped && !loan->chosen && test(lending, loan) &&
            (!best || loan->work_seconds < best->work_seconds))
            best = loan;
    return best;
}

static bool is_borrower(const struct lending *lending, const struct loan *loan) {
    (void)lending;
    return is_lent(loan) && !loan->busy && !loan->gives_way;
}

/* One that has outlasted its eviction must not keep the next from going. */
static bool is_opportunistic(const struct lending *lending, const struct loan *loan) {
    (void)lending;
    return loan->gives_way && !loan->evicted;
}

static bool would_give_way(const struct lending *lending, const struct loan *loan) {
    return lending->overcommit.mode == OVERCOMMIT_DRY_RUN && !loan->gives_way &&
           loan->backing == BACKING_OPPORTUNISTIC && !loan->would_have_gone;
}

static bool can_be_cut(const struct lending *lending, const struct loan *loan) {
    return is_borrower(lending, loan) && loan->level_bytes > level_in_use(loan);
}

/* A job that can swap may live through a stop, and then frees only what it has borrowed. */
static double freed_by_stop(const struct lending *lending, const struct loan *loan) {
    if (!loan->dies)
        return fmax(loan->found.held_bytes - loan->own_bytes, 0);
    return lending->guaranteed || loan->gives_way ? loan->found.held_bytes : promised(loan);
}

/* What is short, less what the jobs that have been stopped are about to free. */
static double missing_bytes(const struct lending *lending, bool of_idle) {
    double missing = shortfall(lending, of_idle);
    EACH_LOAN (loan, lending)
        missing -= loan->stopped ? freed_by_stop(lending, loan) : 0;
    return missing;
}

static struct loan *dearest_to_spare(const struct lending *lending, double most_freed) {
    struct loan *best = NULL;
    EACH_LOAN (loan, lending)
        if (loan->chosen && freed_by_stop(lending, loan) <= most_freed &&
            (!best || loan->work_seconds > best->work_seconds))
            best = loan;
    return best;
}

/* The last one that is chosen may free so much that some of the others can stay. */
static void choose_cheapest(struct lending *lending, loan_test *test, double missing) {
    for (struct loan *loan; missing > 0 && (loan = cheapest(lending, test));) {
        loan->chosen = true;
        loan->dies = !is_borrower(lending, loan) ||
                     (loan->found.held_bytes > loan->own_bytes && !loan->found.swap_bytes);
        missing -= freed_by_stop(lending, loan);
    }
    for (struct loan *loan; (loan = dearest_to_spare(lending, -missing));) {
        loan->chosen = false;
        missing += freed_by_stop(lending, loan);
    }
}

/* An opportunistic job keeps its limit, since a kill at that would put it on hold. */
static void stop_cheapest(struct lending *lending, loan_test *test, double missing) {
    choose_cheapest(lending, test, missing);
    EACH_LOAN (loan, lending) {
        if (loan->chosen && loan->gives_way) {
            loan->over_at = lending->overcommit.evicted_at = lending->now;
            loan->evicted = loan->eviction_due = true;
        } else if (loan->chosen) {
            give_back(lending, loan);
        }
        loan->stopped |= loan->chosen;
        loan->chosen = false;
    }
}

/* A dry run only notes which jobs would have given way. */
static void foresee_evictions(struct lending *lending) {
    double missing = missing_bytes(lending, true);
    EACH_LOAN (loan, lending)
        missing -= loan->would_have_gone ? loan->found.held_bytes : 0;
    choose_cheapest(lending, would_give_way, missing);
    EACH_LOAN (loan, lending) {
        loan->would_have_gone |= loan->chosen;
        loan->chosen = false;
    }
}

static void recall(struct lending *lending) {
    EACH_LOAN (loan, lending) {
        /* A job takes a moment to die, in which its memory must not be found elsewhere too. */
        if (loan->stopped && (loan->busy || loan->found.held_bytes > loan->own_bytes))
            loan->over_at = lending->now;
        loan->stopped &= lending->now - loan->over_at <= (loan->dies ? DYING_SECONDS : 0);
        if (is_lent(loan) && !loan->busy)
            recall_unused(lending, loan);
    }
    if (!loans_are_short(lending))
        return;
    EACH_LOAN (loan, lending)
        if (is_lent(loan) && !loan->busy && fits_own_limit(loan))
            give_back(lending, loan);
    stop_cheapest(lending, is_opportunistic, missing_bytes(lending, true));
    foresee_evictions(lending);
    if (VEC_FIND(loan, &lending->loans, loan->gives_way && loan->stopped) &&
        !(missing_bytes(lending, lending->guaranteed) > 0))
        return;
    /* A borrower that is cut to what it uses dies if it grows, so the cheapest goes first. */
    for (struct loan *loan; loans_are_short(lending) && (loan = cheapest(lending, can_be_cut));)
        loan->level_bytes = level_in_use(loan);
    stop_cheapest(lending, is_borrower, missing_bytes(lending, lending->guaranteed));
}

/* A borrower has seen that its limit moves, so it gets its next step early, and can be held back
 * much harder than other jobs. */
static double borrowers_high(const struct loan *loan) {
    return whole_mib(loan->level_bytes - fmin(loan->level_bytes / 12, step_of(loan) / 2));
}

/* Where nothing holds a job back, its limit must rise before the next reading would be too late. */
bool loan_is_wanted(const struct loan *loan) {
    double level = loan->level_bytes;
    double near = is_lent(loan) ? level - borrowers_high(loan) + MIB
                                : demand_last_moment(level, &loan->found);
    double ahead = fmax(2 * loan->demand.rise_bytes, loan->demand.growing ? level / 32 : 0);
    if (!loan->can_throttle)
        near = fmax(near, fmin(ahead, level / 4));
    return next_step(loan) > 0 && !loan->busy && !loan->stopped &&
           loan->demand.bytes + near >= level && demand_has_moved_on(&loan->demand, level);
}

static bool can_lend_step(const struct loan *loan, double spare) {
    return next_step(loan) > 0 && spare >= fmin(next_step(loan), least_step(loan));
}

static bool is_waiting(const struct lending *lending, const struct loan *loan) {
    return is_lent(loan) && loan_is_wanted(loan) && loan->lent_at < lending->now;
}

static bool is_about_to_die(const struct loan *loan) {
    return loan->refused && is_lent(loan) &&
           (loan->demand.growing ||
            loan->demand.bytes + 2 * LEAST_SLACK_BYTES >= loan->level_bytes);
}

/* Borrowers that grow together would all die together. So only the one with the least work is let
 * run into its limit, while memory.high holds the others back for what that frees. The first waits
 * too, since a job that could be lent nothing may be dying at that moment. */
static void refuse_one(struct lending *lending) {
    struct loan *best = cheapest(lending, is_waiting);
    if (!best || !lending->waiting_since)
        lending->waiting_since = best ? lending->now : 0;
    bool frees_soon = VEC_FIND(loan, &lending->loans, is_about_to_die(loan));
    if (!best || lending->now - lending->waiting_since <
                     (frees_soon ? DYING_SECONDS : STOPPED_SHORT_SECONDS))
        return;
    best->refused = true;
    demand_rest(&best->demand, best->level_bytes, lending->now);
    lending->waiting_since = lending->now;
}

static bool may_wait(const struct loan *loan) {
    return is_lent(loan) && !loan->refused && loan->can_throttle && next_step(loan) > 0;
}

static void lend(struct lending *lending) {
    EACH_LOAN (loan, lending) {
        if (!loan_is_wanted(loan))
            continue;
        double spare = loans_spare(lending);
        if (!can_lend_step(loan, spare)) {
            if (!may_wait(loan))
                demand_rest(&loan->demand, loan->level_bytes, lending->now);
            continue;
        }
        loan->level_bytes += fmin(next_step(loan), spare);
        loan->lent_at = lending->now;
        loan->resting = loan->refused = false;
    }
    refuse_one(lending);
}

static void place_high(const struct lending *lending, struct loan *loan, double spare) {
    double level = loan->level_bytes;
    double far = demand_far_high(level, &loan->found), near = demand_near_high(level, &loan->found);
    double lately = fmax(loan->found.charged_bytes, loan->demand.top_bytes);
    if (loan->demand.hampered && loan->lent_at < lending->now && !loan_is_wanted(loan)) {
        demand_rest(&loan->demand, loan->level_bytes, lending->now);
        loan->resting = true;
    } else if (demand_has_moved_on(&loan->demand, level) ||
               (demand_rest_is_old(&loan->demand, lending->now) && lately + MIB < near)) {
        loan->resting = false;
    }
    if (!loan->can_throttle || loan->resting || loan->stopped ||
        !(can_lend_step(loan, spare) || may_wait(loan)))
        loan->high_bytes = INFINITY;
    else if (is_lent(loan))
        loan->high_bytes = borrowers_high(loan);
    else
        loan->high_bytes = lately + 2 * MIB < far ? far : near;
}

void loans_plan(struct lending *lending) {
    if (lending->overcommit.mode == OVERCOMMIT_LIVE)
        lending->overcommit.live_at = lending->now;
    if (lending->overcommit.review_due && lending->overcommit.mode != OVERCOMMIT_OFF)
        overcommit_review(lending);
    lending->overcommit.review_due = false;
    if (lending->may_recall)
        recall(lending);
    lend(lending);
    double spare = loans_spare(lending);
    EACH_LOAN (loan, lending)
        if (!loan->busy)
            place_high(lending, loan, spare);
    scores_give(lending);
}
