#include "loan/apply.h"

#include "action/evict.h"
#include "base/task.h"
#include "linux/oom_score.h"

/* A fork that is under way can miss a new score, and a session joins a job with HTCondor's. */
static const double FIRST_CHECK_SECONDS = 1, CHECK_SECONDS = 10;

struct lowering {
    int cgroup;
    bool v1;
    double high_bytes, max_bytes; /* NaN leaves one as it is. */
};

/* The job is read again afterwards, and that shows whether the writes worked. */
static void lower(void *data) {
    const struct lowering *lowering = data;
    if (!isnan(lowering->high_bytes))
        cgroup_set_high(lowering->cgroup, lowering->high_bytes);
    if (!isnan(lowering->max_bytes))
        cgroup_set_max(lowering->cgroup, lowering->v1, lowering->max_bytes);
}

static void free_lowering(void *data) {
    file_close(&((struct lowering *)data)->cgroup);
    free(data);
}

static bool moves_high(const struct loan *loan) {
    return loan->notes.owns_high && loan->high_bytes != loan->found.high_bytes;
}

void apply_lower_limits(struct loan *loan, const struct host *host) {
    bool lowers_max = loan->level_bytes < loan->found.max_bytes;
    bool reclaims = moves_high(loan) && loan->level_bytes == loan->found.max_bytes &&
                    loan->high_bytes < fmin(loan->found.high_bytes, loan->found.charged_bytes);
    struct lowering *lowering =
        !loan->busy && (lowers_max || reclaims) ? malloc(sizeof *lowering) : NULL;
    if (!lowering)
        return;
    *lowering = (struct lowering){loan_open(loan, host), host->cgroups.v1,
                                  moves_high(loan) ? loan->high_bytes : NAN,
                                  lowers_max ? loan->level_bytes : NAN};
    loan->notes.lowering = task_start(lower, free_lowering, lowering);
    loan->busy = loan->notes.lowering;
}

bool apply_collect(struct loan *loan, double wait_seconds) {
    if (!task_result(loan->notes.lowering, wait_seconds))
        return false;
    task_release(&loan->notes.lowering);
    loan->busy = false;
    return true;
}

/* A job can make any other error by itself. */
static int unless_its_own(int error) {
    bool of_node = error == -EACCES || error == -EPERM || error == -EROFS ||
                   (file_is_shortage(error) && error != -EAGAIN);
    return of_node ? error : 0;
}

int apply_score(struct loan *loan, const struct host *host, double now) {
    struct loan_notes *notes = &loan->notes;
    bool changes = loan->score != notes->score;
    if (!changes && now < notes->score_at)
        return unless_its_own(notes->score_error);
    AUTO_CLOSE int cgroup = loan_open(loan, host);
    int error = cgroup < 0 ? cgroup : oom_score_set(host, cgroup, loan->cgroup, loan->score);
    notes->score = loan->score;
    notes->score_error = error == -ENOENT ? 0 : error;
    bool settled = !notes->score_error && loan->score == HTCONDOR_SCORE;
    notes->score_at = now + (changes ? FIRST_CHECK_SECONDS : settled ? INFINITY : CHECK_SECONDS);
    return unless_its_own(notes->score_error);
}

int apply_raise_limits(struct loan *loan, const struct host *host, bool allowed, bool needs_score) {
    bool raises = loan->level_bytes > loan->found.max_bytes;
    if (loan->busy || !(raises || moves_high(loan)))
        return 0;
    bool unscored = needs_score && loan->notes.score_error;
    if (raises && unscored)
        demand_rest(&loan->demand, loan->found.max_bytes, loan->lent_at);
    if (raises && (!allowed || unscored)) {
        loan->level_bytes = loan->found.max_bytes;
        return 0;
    }
    AUTO_CLOSE int cgroup = loan_open(loan, host);
    int error = cgroup < 0 ? cgroup : 0;
    if (!error && raises && !(error = cgroup_set_max(cgroup, host->cgroups.v1, loan->level_bytes)))
        loan->found.max_bytes = loan->level_bytes;
    loan->level_bytes = fmin(loan->level_bytes, loan->found.max_bytes);
    if (!error && moves_high(loan) && !(error = cgroup_set_high(cgroup, loan->high_bytes)))
        loan->found.high_bytes = loan->high_bytes;
    return error == -ENOENT || error == -ENODEV ? 0 : error;
}

int apply_eviction(struct loan *loan, const struct host *host, const char *run_dir) {
    struct identity who = {.starter = loan->notes.starter,
                           .starter_ticks = loan->notes.starter_ticks};
    loan->eviction_due = false;
    return who.starter ? evict_at_once(host, (struct tags){run_dir, host->boot_id}, &who) : -ESRCH;
}
