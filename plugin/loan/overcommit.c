#include "loan/overcommit.h"

#include "loan/scores.h"

/* In such steps, the startd's offer does not follow every ripple of the free memory. */
static const double OFFER_STEPS = 512;

static bool is_described(const struct loan *loan) {
    return loan->may_give_way != TRUTH_UNKNOWN && loan->allocated_bytes > 0;
}

static double slot_of(const struct loan *loan) {
    return loan->left_behind || isinf(loan->own_bytes)
               ? 0
               : fmin(loan->own_bytes, loan->allocated_bytes);
}

static bool waits_for_room(const struct loan *loan) {
    return is_described(loan) && loan->backing != BACKING_GUARANTEED && !loan->evicted;
}

/* A job that cannot run twice comes first, and then the oldest. */
static int compare_claims_to_room(const void *a, const void *b) {
    const struct loan *first = *(struct loan *const *)a;
    const struct loan *second = *(struct loan *const *)b;
    return ORDER(first->may_give_way, second->may_give_way)
               ?: ORDER(first->started_at, second->started_at) ?: ORDER(first->inode, second->inode);
}

/* Room is first left to the queue, where jobs may wait that cannot be opportunistic. It is then
 * taken off the offer, and given away only once a sample would have shown a job that took it. */
static bool is_withdrawn(const struct lending *lending, const struct loan *loan) {
    return lending->now - loan->fits_since >= lending->overcommit.promote_seconds;
}

static void follow_room(const struct lending *lending, struct loan *loan, bool fits) {
    const struct overcommit *terms = &lending->overcommit;
    if (!fits)
        loan->fits_since = loan->withdrawn_at = NAN;
    else if (isnan(loan->fits_since))
        loan->fits_since = lending->now;
    if (is_withdrawn(lending, loan) && isnan(loan->withdrawn_at))
        loan->withdrawn_at = lending->now;
    if (lending->now - loan->withdrawn_at >= terms->notice_seconds)
        loan->backing = BACKING_GUARANTEED;
}

/* A job that is larger than what the node backs has been taken by an empty node. */
static bool fits(const struct lending *lending, const struct loan *loan, double taken_bytes) {
    return taken_bytes + loan->allocated_bytes <= lending->overcommit.backed_bytes ||
           taken_bytes == 0;
}

void overcommit_review(struct lending *lending) {
    const struct overcommit *terms = &lending->overcommit;
    VEC(struct loan *) line = {0};
    double guaranteed = 0, described = 0, undescribed = 0;
    bool whole = !isnan(terms->allocated_bytes + terms->backed_bytes);
    VEC_EACH (loan, &lending->loans) {
        described += is_described(loan) ? loan->allocated_bytes : 0;
        undescribed += is_described(loan) ? 0 : slot_of(loan);
        guaranteed += loan->backing == BACKING_GUARANTEED ? fmax(loan->allocated_bytes, 0) : 0;
        whole &= !waits_for_room(loan) || VEC_ADD(&line, loan);
    }
    /* These slots are between two jobs, or transfer files. Any of them may have been guaranteed. */
    double unseen = fmax(terms->allocated_bytes - described, undescribed);
    line.count *= whole;
    VEC_SORT(&line, compare_claims_to_room);
    VEC_EACH (next, &line) {
        struct loan *loan = *next;
        if (loan->may_give_way == TRUTH_NO && loan->backing != BACKING_OPPORTUNISTIC)
            loan->backing = fits(lending, loan, guaranteed) ? BACKING_GUARANTEED : BACKING_AWAITED;
        else if (loan->backing != BACKING_OPPORTUNISTIC)
            loan->backing = fits(lending, loan, guaranteed + unseen) ? BACKING_GUARANTEED
                                                                     : BACKING_OPPORTUNISTIC;
        else
            follow_room(lending, loan, fits(lending, loan, guaranteed + unseen));
        guaranteed += loan->allocated_bytes;
    }
    VEC_EACH (loan, &lending->loans)
        loan->gives_way = loan->backing == BACKING_OPPORTUNISTIC &&
                          (loan->gives_way || loan_is_under_overcommit(lending, loan));
    VEC_FREE(&line);
}

double overcommit_free_bytes(const struct lending *lending, double spare_bytes) {
    const struct overcommit *terms = &lending->overcommit;
    VEC_EACH (loan, &lending->loans)
        if (!(lending->now - loan->started_at >= terms->warm_up_seconds))
            spare_bytes -=
                fmax(slot_of(loan) - fmax(loan->found.held_bytes, loan->sampled_bytes), 0);
    return spare_bytes;
}

/* Memory that an eviction has just freed would soon be short again. Without hard limits a job could
 * take what is guaranteed to others. */
static bool takes_opportunistic_jobs(const struct lending *lending) {
    const struct overcommit *terms = &lending->overcommit;
    return !(terms->evicted_at && lending->now - terms->evicted_at < terms->warm_up_seconds) &&
           !VEC_FIND(loan, &lending->loans, is_described(loan) && isinf(loan->own_bytes));
}

static double large_bytes(const struct lending *lending) {
    double large = floor(scores_largest_behind(lending, HIGHEST_OOM_SCORE));
    double room = lending->overcommit.backed_bytes, largest = 0;
    VEC_EACH (loan, &lending->loans) {
        room -= loan->backing == BACKING_GUARANTEED ? slot_of(loan) : 0;
        largest = fmax(largest, loan->gives_way ? 0 : slot_of(loan));
    }
    return fmax(room, largest) > large ? large : NAN;
}

struct overcommit_offer overcommit_offer(const struct lending *lending, double spare_bytes) {
    double backed = lending->overcommit.backed_bytes, step = ceil(backed / OFFER_STEPS / MIB) * MIB;
    struct overcommit_offer offer = {backed, backed, 0, backed, large_bytes(lending)};
    double slots = 0;
    VEC_EACH (loan, &lending->loans) {
        slots += slot_of(loan);
        if (loan->gives_way && isnan(loan->withdrawn_at) && loan->allocated_bytes > 0)
            offer.guaranteed_bytes += loan->evicted ? 0 : loan->allocated_bytes;
        else if (loan->backing != BACKING_UNKNOWN)
            offer.room_bytes -= fmax(loan->allocated_bytes, 0);
    }
    double free_bytes = overcommit_free_bytes(lending, spare_bytes);
    if (free_bytes > 0 && takes_opportunistic_jobs(lending))
        offer.opportunistic_bytes = slots + floor(free_bytes / step) * step;
    offer.room_bytes = fmax(offer.room_bytes, 0);
    return offer;
}
