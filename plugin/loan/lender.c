#include "loan/lender.h"

#include "base/task.h"
#include "loan/apply.h"
#include "loan/eligible.h"
#include "loan/liveness.h"
#include "loan/scores.h"
#include "loan/survey.h"
#include "loan/watch.h"

#include <poll.h>
#include <sys/inotify.h>

/* A periodic survey finds what no event reports, such as a limit that an admin has changed. */
static const double TICK_SECONDS = 1, SURVEY_SECONDS = 30, RETRY_SECONDS = 30;

/* After this long the watchdog may have removed memory.high, or be about to. */
static const double STALL_SECONDS = 2;

/* While loans are out, the node is read before it could run short if it filled in this time. */
static const double FILLING_SECONDS = 2, LEAST_NODE_SECONDS = 0.05;

/* A burst has passed its allocation this soon after its loan, and then gets its higher score. */
static const double PASSING_SECONDS = 0.1;

static const double BUSY_SECONDS = 0.005;

int lender_open(struct lender *lender) {
    struct loan_table table;
    loan_table_thaw(lender->run_dir, lender->host);
    loan_table_load(lender->run_dir, lender->host->boot_id, &table);
    TEXT_COPY(lender->jobs_cgroup, table.jobs_cgroup);
    lender->lending = (struct lending){table.loans, .available_bytes = NAN, .capacity_bytes = NAN,
                                       .least_total_bytes = NAN};
    lender->unbacked_bytes = table.unbacked_bytes;
    lender->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return lender->inotify < 0 ? -errno : 0;
}

void lender_set_terms(struct lender *lender, struct terms terms) {
    VEC_FREE(&lender->terms.jobs);
    lender->terms = terms;
    lender->terms_due = lender->lending.overcommit.review_due = true;
    const char *base = terms.startd.jobs_cgroup;
    if (terms.startd.uses_cgroups == TRUTH_YES && !text_equal(base, lender->jobs_cgroup)) {
        TEXT_COPY(lender->jobs_cgroup, base);
        lender->survey_at = 0;
    }
    lender->tick_at = lender->node_at = lender->borrowers_at = 0;
}

/* No event reports that such a job has shrunk, or that it has grown with no cache left to drop. */
static bool needs_following(const struct loan *loan) {
    return loan_is_out(loan) || loan->stopped ||
           (loan->resting && loan->demand.bytes > loan->level_bytes * 7 / 8);
}

/* Opportunistic jobs are many, and what they hold matters only once the node is short. */
static bool may_have_to_go(const struct loan *loan) {
    return needs_following(loan) || loan->backing == BACKING_OPPORTUNISTIC;
}

static bool is_changed_by_slotmem(const struct loan *loan) {
    return loan_is_owed(loan) || loan->busy || loan->notes.score != HTCONDOR_SCORE ||
           isfinite(loan->notes.score_at) ||
           (loan->notes.owns_high && isfinite(loan->found.high_bytes));
}

static bool has_changed_any(const struct lender *lender) {
    return VEC_FIND(loan, &lender->lending.loans, is_changed_by_slotmem(loan));
}

static void drop_ended(struct lender *lender) {
    VEC_EACH (loan, &lender->lending.loans) {
        if (loan->inode)
            continue;
        watch_forget(lender->inotify, loan);
        task_release(&loan->notes.lowering);
    }
    VEC_KEEP(loan, &lender->lending.loans, loan->inode);
}

/* Where loans rest on the sum of the limits, the jobs and the node must be read together. */
static bool sum_is_due(const struct lender *lender, bool wanted, bool jobs_changed) {
    const struct lending *lending = &lender->lending;
    double moved = fabs(lending->available_bytes - lender->surveyed_available_bytes);
    return (wanted && !lending->lends_idle) ||
           (!lending->guaranteed && VEC_FIND(loan, &lending->loans, loan_is_out(loan)) &&
            (jobs_changed || !(moved <= lending->reserve_bytes / 8)));
}

static void survey(struct lender *lender) {
    struct lending *lending = &lender->lending;
    double unbacked = survey_all(lending, lender->host, lender->jobs_cgroup, &lender->terms);
    lender->unbacked_bytes = isnan(unbacked) ? lender->unbacked_bytes : unbacked;
    lender->surveyed_available_bytes = lending->available_bytes;
    lending->may_recall = true;
}

/* The node alone costs little to read, so that is done more often than the borrowers are. */
static bool borrowers_are_due(struct lender *lender) {
    struct lending *lending = &lender->lending;
    if (lending->now < lender->node_at)
        return false;
    survey_node(lending, lender->host, lender->jobs_cgroup, &lender->terms);
    if (lending->now < lender->borrowers_at && !loans_are_short(lending))
        return false;
    lender->borrowers_at = lending->now + TICK_SECONDS * 0.9;
    return true;
}

/* Returns whether the jobs or their terms have changed. */
static bool read_what_is_due(struct lender *lender) {
    struct lending *lending = &lender->lending;
    bool periodic = lending->now >= lender->survey_at;
    bool changed = lender->listing_due || periodic, listed = false;
    if (changed) {
        lender->listing_due = watch_base(lender->inotify, lender->host, lender->jobs_cgroup);
        listed = survey_list(&lending->loans, lender->host, lender->jobs_cgroup);
    }
    lending->may_recall = borrowers_are_due(lender);
    VEC_EACH (loan, &lending->loans)
        if (apply_collect(loan, 0))
            loan->notes.read_at = 0;
    changed |= watch_read_jobs(lender->inotify, lender->host, lending,
                               !lending->may_recall       ? NULL
                               : loans_are_short(lending) ? may_have_to_go
                                                          : needs_following);
    if (changed)
        eligible_update(lender);
    bool wanted = VEC_FIND(loan, &lending->loans, loan_is_wanted(loan));
    if (!periodic && (wanted || lending->may_recall))
        survey_node(lending, lender->host, lender->jobs_cgroup, &lender->terms);
    if (periodic)
        lender->survey_at = lending->now + SURVEY_SECONDS;
    bool surveyed = periodic || sum_is_due(lender, wanted, changed);
    if (surveyed)
        survey(lender);
    drop_ended(lender);
    /* A pause must stop the very next loan. */
    if ((wanted && eligible_check_node(lender)) || surveyed)
        eligible_update(lender);
    changed |= surveyed || lender->terms_due;
    lender->listed |= listed;
    lender->terms_due = false;
    return changed;
}

/* The node keeps to its RAM also where it cannot take opportunistic jobs. */
static struct overcommit_offer offer_of(const struct lender *lender) {
    const struct lending *lending = &lender->lending;
    struct overcommit_offer offer = NO_OVERCOMMIT_OFFER;
    if (lending->overcommit.offers)
        return overcommit_offer(lending, loans_idle_spare(lending));
    if (lender->terms.overcommits_live)
        offer.backed_bytes = lending->overcommit.backed_bytes;
    return offer;
}

static int store(struct lender *lender) {
    const struct lending *lending = &lender->lending;
    bool out = VEC_FIND(loan, &lending->loans, loan_is_out(loan));
    struct loan_table table = {
        .unbacked_bytes = out && !lending->guaranteed ? lender->unbacked_bytes : NAN,
        .largest_unscored_bytes =
            out && lending->guaranteed ? floor(scores_largest_unscored(lending)) : NAN,
        .offer = offer_of(lender),
        .loans = lending->loans};
    TEXT_COPY(table.jobs_cgroup, lender->jobs_cgroup);
    json_auto_t *document = loan_table_document(&table, lender->host->boot_id);
    if (json_equal(document, lender->stored) &&
        access(FORMAT("%s/" LOANS_FILE, lender->run_dir), F_OK) == 0)
        return 0;
    int error = document_save(lender->run_dir, LOANS_FILE, json_incref(document), 0644,
                              &lender->save_failing);
    json_decref(lender->stored);
    lender->stored = error ? NULL : json_incref(document);
    return error;
}

static int set_scores(struct lender *lender) {
    int error = 0;
    VEC_EACH (loan, &lender->lending.loans) {
        int failed = apply_score(loan, lender->host, lender->lending.now);
        error = error ? error : failed;
    }
    /* While any borrower has its score the kernel's order stands, and only new loans stop. */
    bool stands = VEC_FIND(loan, &lender->lending.loans,
                           (loan->found.max_bytes > loan->own_bytes || loan->gives_way) &&
                               !loan->notes.score_error);
    if (error && !file_is_shortage(error) && !stands && !lender->scores_refused) {
        log_line(LOG_WARNING, "cannot set a job's oom_score_adj: %s", strerror(-error));
        lender->scores_refused = lender->terms_due = true;
        lender->survey_at = 0;
    }
    return error;
}

static void carry_out(struct lender *lender, bool changed) {
    struct lending *lending = &lender->lending;
    VEC_EACH (loan, &lending->loans) {
        changed |= loan->eviction_due || loan->backing != loan->notes.recorded_backing ||
                   loan->level_bytes != loan->found.max_bytes || loan->score != loan->notes.score;
        /* On v1 a stopped job's limit cannot fall, and is tried again no more than once a tick. */
        if (lending->may_recall || !loan->stopped)
            apply_lower_limits(loan, lender->host);
        loan_change_add_backing(&lender->changes, lending, loan);
        if (loan->eviction_due)
            loan_change_add_eviction(&lender->changes, lending, loan,
                                     apply_eviction(loan, lender->host, lender->run_dir));
    }
    int error = changed || lending->may_recall ? store(lender) : 0;
    bool scored = lender->host->cgroups.v1 || !lender->host->can_set_oom_scores ||
                  !set_scores(lender) || !lending->sets_scores;
    bool allowed = !error && scored;
    VEC_EACH (loan, &lending->loans) {
        int failed = apply_raise_limits(loan, lender->host, allowed, lending->sets_scores);
        error = error ? error : failed;
        loan_change_add(&lender->changes, lending, loan);
    }
    if (!error || lending->now < lender->failed_until)
        return;
    LOG_ONCE(&lender->said_failure, LOG_WARNING, "cannot store or change a job's limit: %s",
             strerror(-error));
    lender->failed_until = lender->survey_at = lending->now + RETRY_SECONDS;
    lender->terms_due = true;
}

static double node_wait(const struct lending *lending) {
    double slack = lending->available_bytes - lending->reserve_bytes / 2;
    if (VEC_FIND(loan, &lending->loans,
                 loan_is_out(loan) || loan->backing == BACKING_OPPORTUNISTIC))
        return fmin(fmax(FILLING_SECONDS * slack / lending->least_total_bytes, LEAST_NODE_SECONDS),
                    TICK_SECONDS);
    bool unsettled =
        VEC_FIND(loan, &lending->loans,
                 needs_following(loan) || isfinite(loan->notes.score_at) ||
                     (loan->can_throttle && !loan->resting && isinf(loan->high_bytes)));
    return unsettled || lending->overcommit.mode == OVERCOMMIT_LIVE ? TICK_SECONDS : SURVEY_SECONDS;
}

static void keep_alive(struct lender *lender) {
    double now = lender->lending.now;
    bool is_needed = has_changed_any(lender) || lender->lending.overcommit.mode == OVERCOMMIT_LIVE;
    if (!is_needed || now - lender->alive_at < TICK_SECONDS / 2)
        return;
    if (now - lender->alive_at > STALL_SECONDS)
        lender->survey_at = fmin(lender->survey_at, now + STALL_SECONDS);
    lender_keep_alive(lender->run_dir);
    lender->alive_at = now;
}

static bool is_due(const struct lender *lender, double now) {
    return lender->terms_due || lender->listing_due || now >= lender->node_at ||
           now >= lender->survey_at ||
           VEC_FIND(loan, &lender->lending.loans, loan->busy || now >= loan->notes.read_at);
}

/* A lender that may not lend, and has nothing to undo, does not look at any job. */
static void rest(struct lender *lender) {
    VEC_EACH (loan, &lender->lending.loans)
        loan->inode = 0;
    drop_ended(lender);
    lender->terms_due = lender->listing_due = lender->listed = false;
    lender->survey_at = 0;
}

static bool is_active(const struct lender *lender) {
    bool lends = lender->terms.lends && !lender->paused;
    return lender->terms.total_bytes > 0 &&
           (((lends || lender->terms.overcommits) && lender->jobs_cgroup[0]) ||
            has_changed_any(lender));
}

void lender_turn(struct lender *lender, double now) {
    struct lending *lending = &lender->lending;
    lending->now = now;
    if (now >= lender->tick_at) {
        lender->tick_at = now + TICK_SECONDS;
        lender->terms_due |= eligible_check_node(lender);
    }
    if (!is_active(lender) && lender->terms.total_bytes > 0) {
        if (lender->terms_due)
            eligible_update(lender);
        rest(lender);
    } else if (is_active(lender) && is_due(lender, now)) {
        if (lender->terms_due)
            eligible_update(lender);
        double node_at = now >= lender->node_at ? INFINITY : lender->node_at;
        bool changed = read_what_is_due(lender);
        loans_plan(lending);
        carry_out(lender, changed);
        if (VEC_FIND(loan, &lending->loans, loan->lent_at == now && !loan_is_in_use(loan)))
            node_at = lender->borrowers_at = fmin(node_at, now + PASSING_SECONDS);
        lender->node_at = fmin(node_at, now + node_wait(lending));
    }
    if (is_active(lender))
        keep_alive(lender);
}

void lender_wait(struct lender *lender, int wakeup) {
    double now = clock_uptime(), next = lender->tick_at;
    if (is_active(lender)) {
        bool at_once = lender->terms_due || lender->listing_due;
        next = at_once ? now : fmin(next, fmin(lender->node_at, lender->survey_at));
        VEC_EACH (loan, &lender->lending.loans)
            next = fmin(next, fmin(loan->notes.read_at, loan->busy ? now + BUSY_SECONDS : next));
    }
    struct pollfd sources[] = {{lender->inotify, POLLIN, 0}, {wakeup, POLLIN, 0}};
    if (poll(sources, COUNT_OF(sources), (int)ceil(fmax(next - now, 0) * 1000)) < 0)
        clock_pause(LEAST_NODE_SECONDS);
    if (sources[0].revents)
        lender->listing_due |= watch_take_events(lender->inotify, &lender->lending.loans);
}

static void wait_for_writes(struct lender *lender) {
    double deadline = clock_uptime() + TICK_SECONDS;
    VEC_EACH (loan, &lender->lending.loans)
        apply_collect(loan, deadline - clock_uptime());
}

void lender_close(struct lender *lender) {
    lender->terms.lends = false;
    lender->terms_due = true;
    /* The second turn gives HTCondor's score to the jobs that the first took a loan back from. */
    for (int turn = 0; turn < 2; turn++) {
        wait_for_writes(lender);
        lender->survey_at = 0;
        lender_turn(lender, clock_uptime());
    }
    rest(lender);
    close(lender->inotify);
    json_decref(lender->stored);
    VEC_FREE(&lender->lending.loans);
    VEC_FREE(&lender->terms.jobs);
}
