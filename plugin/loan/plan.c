#include "loan/plan.h"

/* A job waits this long for memory to come free before any is stopped for it. */
static const double PATIENCE_SECONDS = 5;
/* No job is frozen for longer, whether it waits for memory or for the startd to hold it. */
static const double FROZEN_SECONDS = 60;
/* A loan is not called back sooner, so that a job cannot keep the lender busy. */
static const double SHORTEST_LOAN_SECONDS = 10;

#define EACH_LOAN(loan, lending)                                                                   \
    VEC_EACH (loan, &(lending)->loans)                                                             \
        if (isfinite(loan->own_bytes))

static double whole_mib(double bytes) {
    return ceil(bytes / MIB) * MIB;
}

static double step_of(const struct loan *loan) {
    return whole_mib(fmax(loan->own_bytes / 4, 32 * MIB));
}

static double margin_of(const struct loan *loan) {
    return cgroup_max_margin(loan->level_bytes);
}

/* A job that may swap is swapped out at memory.high and never passes it, so a part of its swap
 * counts as memory that it needs. */
static double demand(const struct loan *loan, const struct cgroup_limits *found) {
    return found->held_bytes + fmin(found->swap_bytes, loan->level_bytes / 8);
}

bool loan_is_needed(const struct loan *loan, const struct cgroup_limits *found) {
    return demand(loan, found) >= loan->level_bytes * 63 / 64;
}

bool loan_is_overdrawn(const struct loan *loan, const struct cgroup_limits *found) {
    return found->proven_bytes > loan->level_bytes + margin_of(loan) / 8;
}

static double promised(const struct loan *loan) {
    return fmax(loan->level_bytes, loan->found.held_bytes);
}

static void set_level(struct lending *lending, struct loan *loan, double bytes) {
    lending->room_bytes += promised(loan);
    loan->level_bytes = bytes;
    lending->room_bytes -= promised(loan);
}

/* Available memory is read twice. Lending goes by the lower reading, and calling back by the
 * higher one, so that a job which freed memory in between costs no borrower its life. */
static double most_room(const struct lending *lending) {
    return lending->room_bytes + lending->uncertain_bytes;
}

static void end_loan(const struct lending *lending, struct loan *loan, enum loan_end end) {
    loan->end = loan->holdable ? end : LOAN_KILLED;
    loan->stopped_at = lending->now;
}

/* Takes back all but `slack` beyond what the job holds, and the whole loan if it needs none. */
static void trim(struct lending *lending, struct loan *loan, double slack) {
    double needed = demand(loan, &loan->found);
    double level = needed < loan->own_bytes * 63 / 64 ? loan->own_bytes : whole_mib(needed + slack);
    if (level == loan->own_bytes || !lending->all_or_nothing)
        set_level(lending, loan, fmin(loan->level_bytes, fmax(level, loan->own_bytes)));
}

/* A loan made in advance is cut here, so that jobs which need memory now come first. What they
 * leave is lent again by lend_in_advance(). */
static void trim_unused(struct lending *lending) {
    EACH_LOAN (loan, lending)
        if (!loan->uses_high || lending->now - loan->lent_at >= SHORTEST_LOAN_SECONDS)
            trim(lending, loan, (loan->uses_high ? 2 : 1) * step_of(loan));
    EACH_LOAN (loan, lending)
        if (most_room(lending) < lending->reserve_bytes / 2)
            trim(lending, loan, 0);
}

/* What comes free once the jobs that are being stopped have gone, or only those being killed.
 * A job that can swap may survive its lowered limit, and then frees only its loan. */
static double coming_free(const struct lending *lending, bool killed_only) {
    double sum = 0;
    EACH_LOAN (loan, lending) {
        bool dies = loan->found.held_bytes > loan->own_bytes && !(loan->found.swap_bytes > 0);
        if (loan->end == LOAN_KILLED)
            sum += promised(loan) - (dies ? 0 : loan->own_bytes);
        else if (loan->end && !killed_only)
            sum += promised(loan);
    }
    return sum;
}

static struct loan *largest_borrower(const struct lending *lending, bool to_kill) {
    struct loan *largest = NULL;
    EACH_LOAN (loan, lending) {
        double borrowed = loan->found.proven_bytes - loan->own_bytes;
        bool eligible = to_kill ? loan->end != LOAN_KILLED : !loan->end && loan->holdable;
        if (eligible && borrowed > 0 && loan->level_bytes > loan->own_bytes &&
            (!largest || borrowed > largest->found.proven_bytes - largest->own_bytes))
            largest = loan;
    }
    return largest;
}

/* Memory that was lent has gone elsewhere: to a login, or to a job that started as it was lent. A
 * hold takes seconds, so it will do only while half of the reserve is left to cover that time. */
static void call_back(struct lending *lending) {
    struct loan *loan;
    while (most_room(lending) + coming_free(lending, true) < 0 &&
           (loan = largest_borrower(lending, true))) {
        loan->end = LOAN_KILLED;
        set_level(lending, loan, loan->own_bytes);
    }
    while (lending->may_stop &&
           most_room(lending) + coming_free(lending, false) < lending->reserve_bytes / 2 &&
           (loan = largest_borrower(lending, false)))
        end_loan(lending, loan, LOAN_NO_ROOM);
}

static double spare(const struct lending *lending, bool from_offer) {
    double offered = from_offer && lending->offer_shrinks ? 0 : lending->unallocated_bytes;
    return floor((lending->room_bytes - lending->reserve_bytes - offered) / MIB) * MIB;
}

static double next_step(const struct loan *loan) {
    return fmin(step_of(loan), loan->ceiling_bytes - loan->level_bytes);
}

static void lend_step(struct lending *lending, struct loan *loan) {
    double most = spare(lending, true);
    double step = next_step(loan);
    if (step > 0 && most >= fmin(step, 2 * margin_of(loan))) {
        set_level(lending, loan, loan->level_bytes + fmin(step, most));
        loan->lent_at = lending->now;
    }
}

/* A job that is only near its level gets its step early, unless others wait for theirs. */
static void lend_steps(struct lending *lending) {
    bool waiting = false;
    EACH_LOAN (loan, lending) {
        if (!loan->uses_high || loan->end)
            continue;
        if (loan_is_overdrawn(loan, &loan->found))
            lend_step(lending, loan);
        if (!loan_is_overdrawn(loan, &loan->found))
            loan->frozen_at = 0;
        else if (lending->may_stop && next_step(loan) <= 0)
            end_loan(lending, loan, LOAN_AT_CEILING);
        else if (lending->may_stop && !loan->frozen_at)
            loan->frozen_at = lending->now;
        waiting |= loan->frozen_at && !loan->end;
    }
    EACH_LOAN (loan, lending)
        if (!waiting && loan->uses_high && !loan->end && loan_is_needed(loan, &loan->found))
            lend_step(lending, loan);
}

/* The youngest of the jobs that wait are stopped, together, until the rest can have their steps. */
static void choose_who_goes(struct lending *lending) {
    double shortfall = -spare(lending, true) - coming_free(lending, false);
    double longest_wait = 0;
    EACH_LOAN (loan, lending) {
        bool waits = loan->frozen_at && !loan->end;
        shortfall += waits ? next_step(loan) : 0;
        longest_wait = fmax(longest_wait, waits ? lending->now - loan->frozen_at : 0);
    }
    for (size_t i = lending->loans.count; longest_wait >= PATIENCE_SECONDS && i--;) {
        struct loan *loan = &lending->loans.at[i];
        if (!loan->frozen_at || loan->end ||
            (!(shortfall > 0) && lending->now - loan->frozen_at < FROZEN_SECONDS))
            continue;
        shortfall -= next_step(loan) + promised(loan);
        end_loan(lending, loan, LOAN_NO_ROOM);
    }
}

/* A job stays frozen until the startd has held it. If no hold comes, its own limit is put back
 * and the kernel kills it. */
static void follow_ends(struct lending *lending) {
    EACH_LOAN (loan, lending) {
        bool held = loan->end == LOAN_NO_ROOM || loan->end == LOAN_AT_CEILING;
        if (held && lending->now - loan->stopped_at >= FROZEN_SECONDS)
            loan->end = LOAN_KILLED;
        else if (held && !loan->frozen_at && lending->may_stop)
            loan->frozen_at = lending->now;
        if (loan->end == LOAN_KILLED) {
            loan->uses_high = false;
            loan->level_bytes = loan->own_bytes;
        }
        if (!loan->uses_high)
            loan->frozen_at = 0;
    }
}

/* The margin between memory.high and memory.max may come out of the reserve, since a job fills it
 * only while it waits for a loan. If the node cannot back a job's margin, that job gets no
 * memory.high, and dies at its limit as it would without slotmem. Borrowers are served first.
 * Returns the sum of the margins. */
static double place_margins(struct lending *lending) {
    double taken = 0;
    for (int borrowers = 1; borrowers >= 0; borrowers--)
        EACH_LOAN (loan, lending) {
            bool over = loan->found.held_bytes > loan->level_bytes;
            if (!loan->uses_high || borrowers != (over || loan->level_bytes > loan->own_bytes))
                continue;
            double cost = fmax(loan->level_bytes + margin_of(loan) - promised(loan), 0);
            double room = isinf(loan->high_bytes) ? lending->room_bytes : most_room(lending);
            loan->uses_high = over || loan->frozen_at || taken + cost <= room;
            taken += loan->uses_high ? cost : 0;
        }
    return taken;
}

static void lend_in_advance(struct lending *lending, double margins) {
    EACH_LOAN (loan, lending) {
        double most = spare(lending, loan->asked) - margins;
        double rest = loan->ceiling_bytes - loan->level_bytes;
        /* In whole steps, the limit does not follow every ripple of the free memory. */
        double steps = floor((loan->level_bytes - loan->own_bytes + most) / step_of(loan));
        double level = most >= rest ? loan->ceiling_bytes : loan->own_bytes + steps * step_of(loan);
        if (!loan->uses_high && !loan->end && level > loan->level_bytes)
            set_level(lending, loan, level);
    }
}

/* memory.high is a little below the level, so that page cache never shows as use above the
 * allocation, for which a site might hold the job. The gap is too small for the kernel to slow a
 * job that stays within its level. */
static void set_limits(struct loan *loan) {
    if (!loan->uses_high && loan->end != LOAN_KILLED && loan->found.held_bytes > loan->level_bytes)
        loan->level_bytes = loan->found.max_bytes;
    double level = loan->level_bytes;
    double high = loan_is_needed(loan, &loan->found) ? level : level * 127 / 128;
    loan->high_bytes = loan->uses_high ? floor(high / MIB) * MIB : INFINITY;
    loan->max_bytes = level + (loan->uses_high ? margin_of(loan) : 0);
}

void loans_plan(struct lending *lending) {
    lending->room_bytes = lending->available_bytes;
    EACH_LOAN (loan, lending)
        lending->room_bytes -= promised(loan) - loan->found.held_bytes;
    trim_unused(lending);
    call_back(lending);
    lend_steps(lending);
    if (lending->may_stop)
        choose_who_goes(lending);
    follow_ends(lending);
    lend_in_advance(lending, place_margins(lending));
    EACH_LOAN (loan, lending)
        set_limits(loan);
}
