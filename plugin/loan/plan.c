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

static double cushion_of(const struct loan *loan) {
    return cgroup_max_margin(loan->level_bytes);
}

/* A job that may swap never passes its brake, so a part of its swap counts. */
static double demand(const struct loan *loan, const struct cgroup_limits *found) {
    return found->held_bytes + fmin(found->swap_bytes, loan->level_bytes / 8);
}

bool loan_is_needed(const struct loan *loan, const struct cgroup_limits *found) {
    return demand(loan, found) >= loan->level_bytes * 63 / 64;
}

bool loan_is_overdrawn(const struct loan *loan, const struct cgroup_limits *found) {
    return found->proven_bytes > loan->level_bytes + cushion_of(loan) / 8;
}

static double promised(const struct loan *loan) {
    return fmax(loan->level_bytes, loan->found.held_bytes);
}

static void set_level(struct lending *lending, struct loan *loan, double bytes) {
    lending->room_bytes += promised(loan);
    loan->level_bytes = bytes;
    lending->room_bytes -= promised(loan);
}

/* Nothing is given unless the lower reading backs it, nor taken unless the higher one does not. */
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

/* What is lent in advance is taken back here and lent again last, if nobody else needs it. */
static void trim_unused(struct lending *lending) {
    EACH_LOAN (loan, lending)
        if (!loan->brakes || lending->now - loan->lent_at >= SHORTEST_LOAN_SECONDS)
            trim(lending, loan, (loan->brakes ? 2 : 1) * step_of(loan));
    EACH_LOAN (loan, lending)
        if (most_room(lending) < lending->reserve_bytes / 2)
            trim(lending, loan, 0);
}

/* What comes free once the jobs that are being stopped have gone, or only those being killed.
 * A job that can swap may outlive that. */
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
    if (step > 0 && most >= fmin(step, 2 * cushion_of(loan))) {
        set_level(lending, loan, loan->level_bytes + fmin(step, most));
        loan->lent_at = lending->now;
    }
}

/* A job that is only near its level gets its step early, unless others wait for theirs. */
static void lend_steps(struct lending *lending) {
    bool waiting = false;
    EACH_LOAN (loan, lending) {
        if (!loan->brakes || loan->end)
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
        if (!waiting && loan->brakes && !loan->end && loan_is_needed(loan, &loan->found))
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

/* A job is frozen while it is being stopped. If that comes to nothing, the kernel ends it. */
static void follow_ends(struct lending *lending) {
    EACH_LOAN (loan, lending) {
        bool held = loan->end == LOAN_NO_ROOM || loan->end == LOAN_AT_CEILING;
        if (held && lending->now - loan->stopped_at >= FROZEN_SECONDS)
            loan->end = LOAN_KILLED;
        else if (held && !loan->frozen_at && lending->may_stop)
            loan->frozen_at = lending->now;
        if (loan->end == LOAN_KILLED) {
            loan->brakes = false;
            loan->level_bytes = loan->own_bytes;
        }
        if (!loan->brakes)
            loan->frozen_at = 0;
    }
}

/* A cushion may come out of the reserve, as no job fills it for longer than it waits. A job whose
 * cushion the node cannot back gets no brake, and dies at its limit as it would without slotmem.
 * Returns what the cushions take. */
static double place_cushions(struct lending *lending) {
    double taken = 0;
    for (int borrowers = 1; borrowers >= 0; borrowers--)
        EACH_LOAN (loan, lending) {
            bool over = loan->found.held_bytes > loan->level_bytes;
            if (!loan->brakes || borrowers != (over || loan->level_bytes > loan->own_bytes))
                continue;
            double cost = fmax(loan->level_bytes + cushion_of(loan) - promised(loan), 0);
            double room = isinf(loan->high_bytes) ? lending->room_bytes : most_room(lending);
            loan->brakes = over || loan->frozen_at || taken + cost <= room;
            taken += loan->brakes ? cost : 0;
        }
    return taken;
}

static void lend_in_advance(struct lending *lending, double cushions) {
    EACH_LOAN (loan, lending) {
        double most = spare(lending, loan->asked) - cushions;
        double rest = loan->ceiling_bytes - loan->level_bytes;
        /* In whole steps, the limit does not follow every ripple of the free memory. */
        double steps = floor((loan->level_bytes - loan->own_bytes + most) / step_of(loan));
        double level = most >= rest ? loan->ceiling_bytes : loan->own_bytes + steps * step_of(loan);
        if (!loan->brakes && !loan->end && level > loan->level_bytes)
            set_level(lending, loan, level);
    }
}

/* The brake is a little early, so that page cache never shows above the allocation, where a site
 * might hold the job for it. That is too little for the kernel to slow a job within its level. */
static void set_limits(struct loan *loan) {
    if (!loan->brakes && loan->end != LOAN_KILLED && loan->found.held_bytes > loan->level_bytes)
        loan->level_bytes = loan->found.max_bytes;
    double level = loan->level_bytes;
    double brake = loan_is_needed(loan, &loan->found) ? level : level * 127 / 128;
    loan->high_bytes = loan->brakes ? floor(brake / MIB) * MIB : INFINITY;
    loan->max_bytes = level + (loan->brakes ? cushion_of(loan) : 0);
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
    lend_in_advance(lending, place_cushions(lending));
    EACH_LOAN (loan, lending)
        set_limits(loan);
}
