#include "sizing/replay_score.h"

#include "account/settings.h"

/* These are the policy's Reserve, and the most that the manual advises for MEMORY. */
static const double BACKED_SHARE = 0.9, MOST_OVERCOMMIT = 3;

static bool ran_to_end(const struct sibling *job) {
    return job->status == STATUS_COMPLETED || (job->ended && job->status != STATUS_REMOVED);
}

/* A stop proves a size too small, whatever peak the ad has. One at the job's request proves that of
 * its whole slot, which the site may have rounded otherwise. */
struct replay_need replay_need(const struct sibling *job) {
    double too_small = fmaxf(job->outgrown_mib, job->killed ? job->allocated_mib : NAN);
    if (too_small >= job->requested_mib)
        too_small = fmax(too_small, sizing_slot_mib(job->requested_mib));
    bool cut_short = job->killed || (job->lost_runs && !ran_to_end(job));
    return (struct replay_need){fmax(job->peak_mib, too_small + 1),
                                .known = job->peak_mib > 0 && !cut_short};
}

double replay_next_slot_mib(const struct sibling *job, double reached_mib) {
    return sizing_slot_mib(fmax(sizing_after_stop_mib(reached_mib), job->requested_mib));
}

bool replay_fails_lowered(const struct sibling *job, double size_mib) {
    bool failed = job->ended && ran_to_end(job) && !job->succeeded;
    bool has_done_so = job->fell_short && !(job->outgrown_mib > 0);
    bool starves = job->starved && !(size_mib > job->allocated_mib);
    return size_mib < job->requested_mib && (failed || has_done_so || starves);
}

static bool is_lost(const struct sibling *job) {
    return job->lost_runs || (job->killed && !job->succeeded);
}

double replay_slot_mib(const struct sibling *job, double size_mib) {
    bool as_given = size_mib >= job->requested_mib && !is_lost(job) &&
                    !(job->current_mib > job->requested_mib) && job->peak_mib <= job->allocated_mib;
    return fmax(sizing_slot_mib(size_mib), as_given ? job->allocated_mib : NAN);
}

/* An ad has only the sum of its earlier runs, so an eviction among them counts too. NaN if it tells
 * nothing. */
static double lost_core_seconds(const struct sibling *job) {
    double earlier = job->lost_runs && job->lost_seconds > 0 ? job->lost_seconds : NAN;
    bool latest_too = !ran_to_end(job) || (job->killed && !job->succeeded);
    double seconds = latest_too ? fmax(earlier, 0) + job->run_seconds : earlier;
    return seconds * fmax(job->cores, 1);
}

/* LEFT_OUT_CAUSES for a job that is scored. */
static enum left_out_cause cause_to_leave_out(const struct sibling *job) {
    if (!job->started && isnan(job->peak_mib) && !(job->run_seconds > 0) && !is_lost(job))
        return LEFT_OUT_NEVER_RAN;
    if (isnan(job->requested_mib))
        return LEFT_OUT_NO_REQUEST;
    if (isnan(job->peak_mib))
        return LEFT_OUT_NO_PEAK;
    return isnan(job->run_seconds) ? LEFT_OUT_NO_RUN_TIME : LEFT_OUT_CAUSES;
}

/* A job that never finished is not charged for runs that would have taken it further. */
static double charged_mib(const struct sibling *job, struct replay_need need) {
    return need.known ? need.mib : job->peak_mib;
}

static double allocated_mib_seconds(const struct sibling *job, double slot, double need_mib) {
    double sum = slot;
    while (slot < need_mib) {
        slot = replay_next_slot_mib(job, slot);
        sum += slot;
    }
    return sum * job->run_seconds;
}

void replay_history_add(struct replay_history *history, const struct sibling *job) {
    if (is_lost(job)) {
        history->lost_jobs++;
        history->lost_core_seconds += fmax(lost_core_seconds(job), 0);
        history->untimed += isnan(lost_core_seconds(job)) != 0;
    }
    enum left_out_cause cause = cause_to_leave_out(job);
    if (cause != LEFT_OUT_CAUSES) {
        history->left_out.jobs[cause]++;
        return;
    }
    double slot = replay_slot_mib(job, job->requested_mib);
    history->scored++;
    history->by_htcondor += !job->measured;
    history->by_expression += job->by_expression;
    history->unstopped += !is_lost(job) && job->peak_mib > slot;
    history->used += (double)job->peak_mib * job->run_seconds;
    double young = fmin(job->run_seconds, DEFAULT_WARM_UP_SECONDS);
    history->overcommitted +=
        fmax(slot, job->peak_mib) * young + job->peak_mib * (job->run_seconds - young);
    history->core_seconds += fmax(job->cores, 1) * job->run_seconds;
    history->as_requested += allocated_mib_seconds(job, slot, charged_mib(job, replay_need(job)));
}

double replay_overcommit_factor(const struct replay_history *history) {
    double factor = BACKED_SHARE * history->as_requested / history->overcommitted;
    return isnan(factor) ? NAN : fmin(fmax(factor, 1), MOST_OVERCOMMIT);
}

void replay_score_add(struct replay_score *score, const struct sibling *job, double size_mib,
                      double lend_factor) {
    struct replay_need need = replay_need(job);
    double own_slot = replay_slot_mib(job, job->requested_mib);
    double slot = replay_slot_mib(job, size_mib);
    bool gets_through = need.mib <= slot * lend_factor;
    bool fails = replay_fails_lowered(job, size_mib);
    score->lowered += size_mib < job->requested_mib;
    score->raised += size_mib > job->requested_mib;
    /* A job that was lost within its slot, as when its node ran out, is lost at any size. */
    if (is_lost(job) && need.mib > own_slot && gets_through) {
        struct replay_saving *saving = need.known ? &score->saved : &score->perhaps_saved;
        saving->jobs++;
        saving->core_seconds += fmax(lost_core_seconds(job), 0);
    }
    if (cause_to_leave_out(job) != LEFT_OUT_CAUSES)
        return;
    double charged = charged_mib(job, need);
    bool fitted = charged <= own_slot, fits = charged <= slot;
    score->reruns += fitted && !fits;
    score->carried += fitted && !fits && gets_through && !fails;
    score->failure_reruns += fits && fails;
    score->spared += need.known && fits && !fitted;
    score->allocated += allocated_mib_seconds(job, slot, charged);
    if (fits && fails)
        score->allocated += own_slot * job->run_seconds;
}
