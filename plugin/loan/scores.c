/* The OOM killer adds a process's score to its size in thousandths of the memory that has run out,
 * and takes the highest sum. The scores put the jobs in three ranks: first the borrowers and the
 * opportunistic jobs, then those that may yet turn out to be either, then the rest. */
#include "loan/scores.h"

/* This much lies between two ranks, for pages that a job maps and is not charged for. It is also
 * the lowest score, which keeps a job ahead of HTCondor's daemons, sshd and collectd. */
static const double MARGIN = 50;

static double thousandths(const struct lending *lending, double bytes) {
    return 1000 * bytes / lending->least_total_bytes;
}

static double allocation_of(const struct loan *loan) {
    return isfinite(loan->own_bytes) ? loan->own_bytes : loan->allocated_bytes;
}

static bool is_first(const struct loan *loan) {
    return loan->gives_way || (loan_is_out(loan) && loan_is_in_use(loan));
}

/* Such a job may stop short of its allocation, or be found to be guaranteed. */
static bool is_in_doubt(const struct lending *lending, const struct loan *loan) {
    return loan_is_out(loan) ||
           (loan_is_under_overcommit(lending, loan) && isfinite(loan->own_bytes) &&
            loan->backing != BACKING_GUARANTEED && !loan->gives_way);
}

/* Even the smallest process of a job with this score is ahead of every job that has no loan. */
static double least_lent_score(const struct lending *lending) {
    double unscored = lending->largest_without_cgroup_bytes;
    double sum = unscored > 0 ? HTCONDOR_SCORE + thousandths(lending, unscored) : 0;
    VEC_EACH (loan, &lending->loans)
        if (!is_in_doubt(lending, loan) && !is_first(loan))
            sum = fmax(sum, MARGIN + thousandths(lending, allocation_of(loan)));
    return sum + MARGIN;
}

/* Where the jobs are too large for three ranks, those that have no loan come first. */
static double middle_score(const struct lending *lending, const struct loan *loan, double least) {
    double score = HIGHEST_OOM_SCORE - MARGIN - thousandths(lending, loan->own_bytes);
    return isnan(score) ? HIGHEST_OOM_SCORE : ceil(fmin(fmax(score, least), HIGHEST_OOM_SCORE));
}

static double last_score(const struct lending *lending, const struct loan *loan, double behind) {
    double bytes = allocation_of(loan);
    if (isinf(loan->own_bytes) && !(loan->found.held_bytes <= bytes))
        return HTCONDOR_SCORE;
    return fmin(fmax(behind - MARGIN - thousandths(lending, bytes), MARGIN), HTCONDOR_SCORE);
}

/* The last rank stays behind the middle score of each job that has a loan, so that it need not
 * move when such a job passes its allocation or comes back. On a node that overcommits it is behind
 * HTCondor's score too, which an opportunistic job keeps if the lender dies as that starts. */
void scores_give(struct lending *lending) {
    double least = least_lent_score(lending);
    double behind = lending->overcommit.mode == OVERCOMMIT_LIVE ? HTCONDOR_SCORE : INFINITY;
    VEC_EACH (loan, &lending->loans) {
        if (is_in_doubt(lending, loan))
            behind = fmin(behind, middle_score(lending, loan, least));
        else if (is_first(loan))
            behind = fmin(behind, HIGHEST_OOM_SCORE);
    }
    VEC_EACH (loan, &lending->loans)
        loan->score = (int)(isinf(behind) || !lending->sets_scores ? HTCONDOR_SCORE
                            : is_first(loan)                       ? HIGHEST_OOM_SCORE
                            : is_in_doubt(lending, loan) ? middle_score(lending, loan, least)
                                                         : last_score(lending, loan, behind));
}

double scores_largest_behind(const struct lending *lending, int score) {
    return lending->least_total_bytes * fmax(score - MARGIN - HTCONDOR_SCORE, 1) / 1000;
}

double scores_largest_unscored(const struct lending *lending) {
    int lowest = HIGHEST_OOM_SCORE;
    VEC_EACH (loan, &lending->loans)
        if (loan_is_out(loan) && loan->score < lowest)
            lowest = loan->score;
    return scores_largest_behind(lending, lowest);
}
