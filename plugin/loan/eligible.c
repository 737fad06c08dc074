#include "loan/eligible.h"

#include "action/pause.h"
#include "loan/liveness.h"
#include "loan/scores.h"

/* Some versions move a job into its cgroup only after it has started. */
static const double SETTLING_SECONDS = 60;

static const double RESTART_SECONDS = 10;

/* One sample meets a job, and the next has the startd's answer. An offer first has to reach that.
 */
static const double NOTICE_SAMPLES = 3, NOTICE_SECONDS = 5;

/* The startd starts a cron job again at once, but only a sample tells its new process id. */
static pid_t find_watchdog(struct lender *lender) {
    const struct view_startd *startd = &lender->terms.startd;
    int proc = lender->host->proc;
    pid_t found =
        watchdog_is_announced(lender->run_dir, proc, lender->watchdog) ? lender->watchdog : 0;
    VEC_EACH (pid, &startd->helpers)
        if (!found &&
            watchdog_verify(lender->run_dir, proc, *pid, startd->pid, &lender->watchdog_group))
            found = *pid;
    double now = lender->lending.now;
    if (found)
        lender->watchdog_at = now;
    bool may_be_back = now - lender->watchdog_at < 2 * lender->terms.interval + RESTART_SECONDS;
    return found ? found : may_be_back ? lender->watchdog : 0;
}

bool eligible_check_node(struct lender *lender) {
    bool was_paused = lender->paused;
    pid_t watchdog = lender->watchdog;
    bool acts = lender->terms.lends || lender->terms.overcommits_live;
    lender->paused = acts && pause_is_on(lender->run_dir, lender->state_dir);
    lender->watchdog = acts ? find_watchdog(lender) : 0;
    return was_paused != lender->paused || watchdog != lender->watchdog;
}

/* Nothing lists such a job's processes, so it keeps a score that could put it before a borrower. */
static double largest_without_cgroup(const struct lender *lender) {
    double largest = 0;
    VEC_EACH (job, &lender->terms.jobs)
        if (!job->cgroup_inode && job->used_bytes > 0 &&
            lender->lending.now - job->started_at > SETTLING_SECONDS)
            largest = fmax(largest, job->allocated_bytes);
    return largest;
}

static enum obstacle obstacle_to_guarantee(const struct lender *lender) {
    if (lender->host->cgroups.v1)
        return OBSTACLE_V1;
    if (!lender->host->can_set_oom_scores)
        return OBSTACLE_CAPABILITIES;
    if (lender->scores_refused)
        return OBSTACLE_SCORES_REFUSED;
    const struct lending *lending = &lender->lending;
    return lending->largest_without_cgroup_bytes > scores_largest_behind(lending, HIGHEST_OOM_SCORE)
               ? OBSTACLE_JOB_WITHOUT_CGROUP
               : OBSTACLE_NONE;
}

/* A job gets a memory.high only if the watchdog could remove it again, since it would otherwise
 * stay throttled for good once collectd died. One that an admin has set stays as it is. */
static void claim_high(struct lender *lender, struct loan *loan) {
    if (loan->notes.owns_high || !loan->demand.since.at || isfinite(loan->found.high_bytes) ||
        lender->cannot_delegate)
        return;
    AUTO_CLOSE int cgroup = loan_open(loan, lender->host);
    int error = cgroup < 0 ? cgroup : cgroup_delegate_high(cgroup, lender->watchdog_group);
    loan->notes.owns_high = !error;
    lender->cannot_delegate = error == -EPERM;
}

static bool may_be_exempt(const struct lender *lender, const struct loan *loan) {
    struct identity who = {0};
    TEXT_COPY(who.slot, loan->notes.slot);
    return exemption_of(lender->exempt, &who) != EXEMPT_NO;
}

/* Processes that cannot be killed keep a cgroup alive, and the slot's next job then gets it. */
static void follow_run(struct loan *loan, const struct terms_job *job) {
    struct loan_notes *notes = &loan->notes;
    if (notes->starter &&
        (notes->starter != job->starter || notes->starter_ticks != job->starter_ticks)) {
        loan->backing = notes->recorded_backing = BACKING_UNKNOWN;
        loan->gives_way = notes->recorded_gives_way = loan->would_have_gone = loan->evicted = false;
        loan->fits_since = loan->withdrawn_at = NAN;
        loan->started_at = job->started_at;
        notes->recorded_gone = false;
    }
    notes->starter = job->starter;
    notes->starter_ticks = job->starter_ticks;
    loan->sampled_bytes = job->used_bytes;
    loan->admitted_at = job->started_at;
}

static void update_job(struct lender *lender, struct loan *loan) {
    struct loan_notes *notes = &loan->notes;
    const struct terms_job *job =
        VEC_FIND(each, &lender->terms.jobs, each->cgroup_inode == loan->inode);
    if (job && !isnan(job->allocated_bytes))
        loan->allocated_bytes = job->allocated_bytes;
    if (job)
        follow_run(loan, job);
    loan->may_give_way = job ? job->may_give_way : TRUTH_UNKNOWN;
    /* The cgroup of a slot's sessions has no limit, and is no job's own. */
    const struct terms_job *tenant =
        job || isfinite(loan->own_bytes)
            ? NULL
            : VEC_FIND(each, &lender->terms.jobs, text_equal(each->slot, notes->slot));
    if (!job)
        loan->allocated_bytes = tenant ? tenant->allocated_bytes : NAN;
    /* A job that restarts from a checkpoint has a new cgroup, and loses only the time since. */
    if (isnan(loan->started_at))
        loan->started_at = lender->listed ? lender->lending.now : job ? job->started_at : NAN;
    bool may_be_new = !notes->starter && lender->lending.now - loan->started_at <
                                             lender->lending.overcommit.notice_seconds;
    loan->left_behind = !job && !may_be_new;
    bool may_borrow = lender->lends && isfinite(loan->own_bytes) &&
                      !(job ? job->exempt : may_be_exempt(lender, loan));
    double size = isnan(loan->allocated_bytes) ? loan->own_bytes : loan->allocated_bytes;
    double ceiling = may_borrow ? floor(lender->terms.factor * size / MIB) * MIB : 0;
    bool wants_high = ceiling > loan->own_bytes && lender->watchdog && !lender->host->cgroups.v1;
    if (wants_high)
        claim_high(lender, loan);
    bool can_throttle = wants_high && notes->owns_high;
    if (ceiling != loan->ceiling_bytes || can_throttle != loan->can_throttle)
        notes->read_at = 0;
    loan->ceiling_bytes = ceiling;
    loan->can_throttle = can_throttle;
}

/* An obstacle ends the offer. The jobs that have come in by it must still give way. */
static void update_overcommit(struct lender *lender, bool can_lend) {
    const struct terms *terms = &lender->terms;
    struct lending *lending = &lender->lending;
    struct overcommit *out = &lending->overcommit;
    bool live = terms->overcommits_live && !lender->paused;
    out->mode = !terms->overcommits ? OVERCOMMIT_OFF : live ? OVERCOMMIT_LIVE : OVERCOMMIT_DRY_RUN;
    out->backed_bytes = floor((lending->least_total_bytes - terms->reserve_bytes) / MIB) * MIB;
    out->allocated_bytes = terms->allocated_bytes;
    out->warm_up_seconds = terms->warm_up_seconds;
    out->promote_seconds = terms->promote_seconds;
    out->notice_seconds = NOTICE_SAMPLES * terms->interval + NOTICE_SECONDS;
    out->offers = live && can_lend;
    out->paused = lender->paused;
}

/* Without the cron job no new loan is made of idle memory, but those that are out stay safe. */
void eligible_update(struct lender *lender) {
    struct lending *lending = &lender->lending;
    const struct terms *terms = &lender->terms;
    bool failing = lending->now < lender->failed_until;
    lending->largest_without_cgroup_bytes = largest_without_cgroup(lender);
    enum obstacle obstacle = obstacle_to_guarantee(lender);
    lender->lends = terms->lends && !lender->paused && !failing && lender->jobs_cgroup[0];
    lending->reserve_bytes = terms->reserve_bytes;
    lending->offered_bytes = lender->watchdog ? 0 : terms->unallocated_bytes;
    lending->guaranteed = obstacle == OBSTACLE_NONE;
    lending->sets_scores = lending->guaranteed || obstacle == OBSTACLE_JOB_WITHOUT_CGROUP;
    lending->lends_idle = lending->guaranteed && lender->watchdog && !lender->cannot_delegate;
    update_overcommit(lender, lending->lends_idle && !failing);
    VEC_EACH (loan, &lending->loans)
        update_job(lender, loan);
    if (lending->guaranteed && !lending->lends_idle)
        obstacle = lender->watchdog ? OBSTACLE_CAPABILITIES : OBSTACLE_NO_WATCHDOG;
    lender->obstacle = terms->startd.uses_cgroups == TRUTH_NO ? OBSTACLE_NO_CGROUPS
                       : !lender->jobs_cgroup[0]              ? OBSTACLE_UNKNOWN
                       : failing                              ? OBSTACLE_CANNOT_WRITE
                                                              : obstacle;
}
