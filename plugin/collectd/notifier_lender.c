/* The lender has a thread of its own, so that no script and no disk keeps a job from its loan. The
 * actions' thread hands it each sample, and writes down what it has done. */
#include "account/settings.h"
#include "action/pause.h"
#include "collectd/notifier.h"
#include "loan/lender.h"
#include "loan/record.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum { MAX_CHANGES = 4096 };

static struct host host;
static const struct view_source *source;
static struct loan_record record;
static struct lender lender;
static pthread_t thread;
static atomic_bool running;
static int wakeup;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct terms terms;
    bool terms_are_new;
    loan_changes changes;
    unsigned dropped;
    enum obstacle obstacle;
} shared;

static void exchange(void) {
    pthread_mutex_lock(&lock);
    VEC_EACH (change, &lender.changes)
        shared.dropped += shared.changes.count >= MAX_CHANGES || !VEC_ADD(&shared.changes, *change);
    shared.obstacle = lender.obstacle;
    if (shared.terms_are_new) {
        lender_set_terms(&lender, shared.terms);
        shared.terms = (struct terms){0};
        shared.terms_are_new = false;
        eventfd_read(wakeup, &(eventfd_t){0});
    }
    pthread_mutex_unlock(&lock);
    VEC_FREE(&lender.changes);
}

static void *lend(void *unused) {
    while (running) {
        exchange();
        lender_turn(&lender, clock_uptime());
        exchange();
        if (running)
            lender_wait(&lender, wakeup);
    }
    lender_close(&lender);
    exchange();
    return unused;
}

static void hand_over(const struct view *view) {
    struct terms terms = {0};
    if (!running || !terms_from(view, record.policy, source->settings, &terms)) {
        VEC_FREE(&terms.jobs);
        return;
    }
    pthread_mutex_lock(&lock);
    VEC_FREE(&shared.terms.jobs);
    shared.terms = terms;
    shared.terms_are_new = true;
    eventfd_write(wakeup, 1);
    pthread_mutex_unlock(&lock);
}

static enum obstacle take_changes(void) {
    pthread_mutex_lock(&lock);
    VEC_EACH (change, &shared.changes)
        shared.dropped += record.unnamed.count >= MAX_CHANGES || !VEC_ADD(&record.unnamed, *change);
    VEC_FREE(&shared.changes);
    record.journal->lost += shared.dropped;
    shared.dropped = 0;
    enum obstacle obstacle = shared.obstacle;
    pthread_mutex_unlock(&lock);
    return obstacle;
}

void notifier_follow_loans(const struct view *view, bool stopping) {
    static double sampled_at;
    if (!source)
        return;
    const struct policy *policy = record.policy;
    bool paused = (policy->lend.on || policy->overcommit.on) &&
                  pause_is_on(source->run_dir, source->state_dir);
    if (view->sampled && view->timing.began_at != sampled_at) {
        sampled_at = view->timing.began_at;
        hand_over(view);
        loan_record_sample(&record, view, paused);
    }
    enum obstacle obstacle = take_changes();
    const char *lending = terms_describe(view, policy, paused, obstacle);
    const char *overcommit = terms_describe_overcommit(policy, paused, obstacle);
    loan_record_changes(&record, view, stopping);
    if (lending && atomic_exchange(&source->actions->lending, lending) != lending &&
        policy->lend.on)
        log_line(LOG_NOTICE, "lending: %s", lending);
    if (overcommit && atomic_exchange(&source->actions->overcommit, overcommit) != overcommit &&
        policy->overcommit.on)
        log_line(LOG_NOTICE, "overcommit: %s", overcommit);
}

unsigned long notifier_loan_count(enum loan_decision kind, enum outcome outcome) {
    return record.outcomes[kind][outcome];
}

/* The thread runs beside any action, even where Lend is off, since loans may still be out from
 * before. */
void notifier_start_lender(const struct view_source *from, const struct policy *policy,
                           struct decision_journal *journal) {
    int error = host_open(&host, "");
    if (error) {
        log_line(LOG_ERR, "cannot open /proc, so nothing is lent: %s", strerror(-error));
        return;
    }
    source = from;
    record = (struct loan_record){&host, policy, journal,
                                  .factor = source->settings[SETTING_LEND_FACTOR].number};
    shared.obstacle = host.cgroups.found ? OBSTACLE_UNKNOWN : OBSTACLE_NO_CGROUPS;
    if (!host.cgroups.found)
        return;
    lender = (struct lender){&host, source->run_dir, source->state_dir, .exempt = &policy->exempt};
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    running = wakeup >= 0 && lender_open(&lender) == 0;
    if (running && plugin_thread_create(&thread, lend, NULL, "slotmem loans") == 0)
        return;
    running = false;
    shared.obstacle = OBSTACLE_CANNOT_WRITE;
    log_line(LOG_ERR, "cannot start its thread for loans, so no job's limit is raised");
}

void notifier_stop_lender(void) {
    if (!atomic_exchange(&running, false))
        return;
    eventfd_write(wakeup, 1);
    pthread_join(thread, NULL);
}
