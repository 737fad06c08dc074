#include "loan/lender.h"

#include "loan/liveness.h"
#include "store/snapshot.h"
#include "store/tags.h"

#include <libgen.h>
#include <poll.h>
#include <sys/inotify.h>

/* A periodic review finds what no event reports, such as a grant that has run out. */
static const double REVIEW_SECONDS = 30;

/* A job that only fills the page cache reaches memory.high without end, so its events are ignored
 * for longer and longer. Should it begin to grow, the kernel throttles it for some seconds, which
 * outlasts that backoff. */
static const double LEAST_BACKOFF_SECONDS = 0.005, LONGEST_BACKOFF_SECONDS = 0.5;
static const double MAX_CPU_FRACTION = 0.01;

int lender_open(struct lender *lender) {
    lender->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    lender->due = true;
    return lender->inotify < 0 ? -errno : 0;
}

void lender_close(struct lender *lender) {
    loans_review(&lender->review, false);
    close(lender->inotify);
    VEC_FREE(&lender->watches);
    VEC_FREE(&lender->review.lending.loans);
}

static int watch_cgroup(const struct lender *lender, const char *path, const char *file,
                        uint32_t mask) {
    const struct cgroup_tree *tree = &lender->review.host->cgroups;
    const char *below = path_below(path, tree->top);
    return below
               ? inotify_add_watch(lender->inotify, FORMAT("%s%s/%s", tree->dir, below, file), mask)
               : -1;
}

/* HTCondor makes its base cgroup for the first job. Returns whether there is a new watch. */
static bool watch_base(struct lender *lender) {
    const uint32_t mask = IN_CREATE | IN_DELETE | IN_MASK_CREATE;
    char base[CGROUP_SIZE];
    TEXT_COPY(base, lender->review.jobs_cgroup);
    if (!base[0] || !lender->review.active)
        return false;
    return watch_cgroup(lender, base, "", mask) >= 0 ||
           (errno == ENOENT && watch_cgroup(lender, dirname(base), "", mask) >= 0);
}

static struct loan *loan_of(const struct lender *lender, const struct loan_watch *watch) {
    return VEC_FIND(loan, &lender->review.lending.loans, loan->inode == watch->inode);
}

/* A new cgroup has no limit until HTCondor has written one. */
static void arm(const struct lender *lender, struct loan_watch *watch, const struct loan *loan) {
    const char *limit = lender->review.host->cgroups.v1 ? "memory.limit_in_bytes" : "memory.max";
    watch->watch = watch_cgroup(lender, loan->cgroup, watch->uses_high ? "memory.events" : limit,
                                IN_MODIFY | IN_ONESHOT);
}

/* The kernel keeps a watch after its cgroup has been removed. */
static bool keep_watch(const struct lender *lender, const struct loan_watch *watch) {
    const struct loan *loan = loan_of(lender, watch);
    if (loan && (watch->uses_high ? loan->uses_high : isinf(loan->own_bytes) && watch->watch >= 0))
        return true;
    inotify_rm_watch(lender->inotify, watch->watch);
    return false;
}

/* A watch reports nothing that happened before it was set, so each new one costs another look. */
static void watch_jobs(struct lender *lender) {
    VEC_KEEP(watch, &lender->watches, keep_watch(lender, watch));
    VEC_EACH (loan, &lender->review.lending.loans) {
        if (!(loan->uses_high || isinf(loan->own_bytes)) ||
            VEC_FIND(known, &lender->watches, known->inode == loan->inode))
            continue;
        struct loan_watch watch = {loan->inode, -1, loan->uses_high, .backoff_until = 1};
        if (!loan->uses_high)
            arm(lender, &watch, loan);
        if (loan->uses_high || watch.watch >= 0)
            lender->due |= VEC_ADD(&lender->watches, watch) && !loan->uses_high;
    }
}

/* If the lender was stalled, the watchdog has removed memory.high or is just doing so, and two
 * more reviews put it back. A lender that keeps failing stays silent, so the watchdog takes over.
 */
static void keep_alive(struct lender *lender) {
    if (lender->said_error && lender->said_error != -EAGAIN)
        return;
    if (lender->review.active && !lender_is_alive(lender->review.run_dir))
        lender->rechecks = 2;
    lender_keep_alive(lender->review.run_dir);
}

static void review(struct lender *lender) {
    const char *run_dir = lender->review.run_dir;
    AUTO_CLOSE int dir = file_own_dir(run_dir);
    lender->run_watch = inotify_add_watch(lender->inotify, run_dir, IN_MOVED_TO | IN_CREATE);
    inotify_add_watch(lender->inotify, FORMAT("%s/" TAGS_DIR, run_dir), IN_MOVED_TO | IN_DELETE);
    keep_alive(lender);
    int error = loans_review(&lender->review, true);
    lender->reviewed_at = clock_uptime();
    lender->due = error == -EAGAIN;
    if (error == -EAGAIN)
        clock_pause(0.02);
    else if (error && error != -ENOENT && error != lender->said_error)
        log_line(LOG_WARNING, "cannot change a job's limit, so nothing is lent: %s",
                 strerror(-error));
    lender->said_error = error;
    keep_alive(lender);
    lender->due |= watch_base(lender);
    watch_jobs(lender);
}

/* Reads the one job, which costs far less than a review. */
static void check(struct lender *lender, struct loan_watch *watch, bool on_event) {
    double cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double now = clock_uptime();
    const struct loan *loan = loan_of(lender, watch);
    AUTO_CLOSE int cgroup = loan ? loan_open(loan, lender->review.host) : -1;
    struct cgroup_limits found = {0};
    if (cgroup >= 0 && !cgroup_read_limits(cgroup, false, &found) && !loan->frozen_at)
        lender->due |= loan_is_overdrawn(loan, &found) ||
                       (loan_is_needed(loan, &found) && loan->high_bytes < loan->level_bytes);
    if (!on_event)
        return;
    bool afresh = found.held_bytes > watch->most_held_bytes + MIB ||
                  now - watch->event_at > 2 * watch->backoff_seconds + 1;
    size_t busy = 0;
    VEC_EACH (other, &lender->watches)
        busy += other == watch || other->watch < 0;
    /* Each event makes two reads, and the kernel's part of it costs about as much again. */
    double rationed =
        4 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu) * (double)busy / MAX_CPU_FRACTION;
    watch->backoff_seconds =
        afresh ? LEAST_BACKOFF_SECONDS
               : fmin(2 * watch->backoff_seconds, fmax(LONGEST_BACKOFF_SECONDS, rationed));
    watch->backoff_until = now + watch->backoff_seconds;
    watch->event_at = now;
    watch->most_held_bytes = afresh ? found.held_bytes : watch->most_held_bytes;
}

static void take_event(struct lender *lender, const struct inotify_event *event) {
    struct loan_watch *watch = VEC_FIND(known, &lender->watches, known->watch == event->wd);
    if (event->mask & IN_Q_OVERFLOW) {
        VEC_EACH (each, &lender->watches)
            each->watch = -1;
        lender->due = true;
    } else if (watch) {
        watch->watch = -1;
        if (watch->uses_high)
            check(lender, watch, true);
        else
            lender->due = true;
    } else if (event->wd == lender->run_watch) {
        const char *name = event->len ? event->name : "";
        lender->due |= text_equal(name, TAGS_DIR) ||
                       (lender->review.unsettled && text_equal(name, SNAPSHOT_FILE));
    } else {
        lender->due |= event->len > 0;
    }
}

/* Sets the watches whose backoff is over. Returns the time until the next one's is. */
static double end_backoffs(struct lender *lender) {
    double wait = 1;
    VEC_EACH (watch, &lender->watches) {
        const struct loan *loan =
            watch->uses_high && watch->watch < 0 ? loan_of(lender, watch) : NULL;
        double left = watch->backoff_until - clock_uptime();
        if (loan && left > 0)
            wait = fmin(wait, left);
        if (!loan || left > 0)
            continue;
        arm(lender, watch, loan);
        check(lender, watch, false);
        watch->backoff_until = watch->watch < 0 ? clock_uptime() + LONGEST_BACKOFF_SECONDS : 0;
    }
    return wait;
}

/* While something is lent, the node may lose the memory that backs it to any process at all. */
static bool time_has_come(const struct lender *lender, double now) {
    const struct review *last = &lender->review;
    const struct lending *lending = &last->lending;
    if (now - lender->reviewed_at >= REVIEW_SECONDS ||
        VEC_FIND(loan, &lending->loans, loan->frozen_at))
        return true;
    double margin =
        fmax(lending->room_bytes - lending->reserve_bytes / 2, lending->reserve_bytes / 8);
    return VEC_FIND(loan, &lending->loans, loan->level_bytes > loan->own_bytes) &&
           host_read_available(last->host, last->jobs_cgroup) < last->node_available_bytes - margin;
}

void lender_work(struct lender *lender) {
    double now = clock_uptime();
    if (now - lender->ticked_at >= 0.9) {
        lender->ticked_at = now;
        lender->due |= lender->rechecks || time_has_come(lender, now);
        lender->rechecks -= lender->rechecks > 0;
        if (lender->review.active)
            keep_alive(lender);
    }
    if (lender->due)
        review(lender);
}

void lender_wait(struct lender *lender, int stop) {
    double wait = end_backoffs(lender);
    struct pollfd sources[] = {{lender->inotify, POLLIN, 0}, {stop, POLLIN, 0}};
    if (poll(sources, COUNT_OF(sources), lender->due ? 0 : (int)ceil(wait * 1000)) <= 0)
        return;
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length = read(lender->inotify, events, sizeof events);
    for (const char *at = events; at < events + length;) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        take_event(lender, event);
        at += sizeof *event + event->len;
    }
}
