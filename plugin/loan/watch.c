#include "loan/watch.h"

#include "loan/survey.h"

#include <libgen.h>
#include <sys/inotify.h>

/* A job on a timer is read before it could reach its limit at this speed, while that costs no more
 * than this share of a core for all of them. */
static const double BURST_BYTES_PER_SECOND = 1024 * MIB, MAX_CPU_SHARE = 0.01;
static const double LEAST_WAIT_SECONDS = 0.005, LONGEST_WAIT_SECONDS = 1;

static int add_watch(int inotify, const struct host *host, const char *path, const char *file,
                     uint32_t mask) {
    const char *below = path_below(path, host->cgroups.top);
    return below
               ? inotify_add_watch(inotify, FORMAT("%s%s/%s", host->cgroups.dir, below, file), mask)
               : -1;
}

bool watch_base(int inotify, const struct host *host, const char *jobs_cgroup) {
    const uint32_t mask = IN_CREATE | IN_DELETE | IN_MASK_CREATE;
    char base[CGROUP_SIZE];
    TEXT_COPY(base, jobs_cgroup);
    return base[0] && (add_watch(inotify, host, base, "", mask) >= 0 ||
                       (errno == ENOENT && add_watch(inotify, host, dirname(base), "", mask) >= 0));
}

void watch_forget(int inotify, struct loan *loan) {
    if (loan->notes.watch >= 0)
        inotify_rm_watch(inotify, loan->notes.watch);
    loan->notes.watch = -1;
}

/* A new cgroup has no limit until HTCondor has written one. */
static int watch_job(int inotify, const struct host *host, const struct loan *loan) {
    const char *limit = host->cgroups.v1 ? "memory.limit_in_bytes" : "memory.max";
    return add_watch(inotify, host, loan->cgroup, isinf(loan->own_bytes) ? limit : "memory.events",
                     IN_MODIFY | IN_ONESHOT);
}

/* The wait doubles for as long as the job does not grow, so that a short spell of hits leaves the
 * lender blind only for a moment. */
static double timer_of(struct loan *loan, bool rises, double rationed) {
    double left = loan->level_bytes - loan->demand.bytes;
    double in_time = fmin(left / BURST_BYTES_PER_SECOND, LONGEST_WAIT_SECONDS);
    double *wait = &loan->notes.backoff_seconds;
    *wait =
        fmax(rises ? in_time / 2 : fmin(2 * *wait, fmax(in_time, rationed)), LEAST_WAIT_SECONDS);
    return *wait;
}

static bool read_job(int inotify, const struct host *host, struct loan *loan, double now,
                     double on_timer) {
    double cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double own = loan->own_bytes, hits = loan->found.hits, top = loan->demand.top_bytes;
    int error = survey_job(loan, host, now);
    /* The plan that follows a reading costs about as much again. */
    double rationed = 2 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu) * on_timer / MAX_CPU_SHARE;
    bool may_borrow = loan->ceiling_bytes > loan->level_bytes;
    /* The counters of a job that streams files flicker, so only a new high counts. */
    bool rises = loan->demand.top_bytes >= top + BATCH_BYTES, was_hit = loan->found.hits != hits;
    if (was_hit && now - loan->notes.hit_at > 2 * loan->notes.backoff_seconds + 1)
        loan->notes.backoff_seconds = 0;
    loan->notes.hit_at = was_hit ? now : loan->notes.hit_at;
    bool limit_changed = isinf(own) != isinf(loan->own_bytes);
    if (limit_changed)
        watch_forget(inotify, loan);
    if (error) {
        loan->notes.read_at = now + LONGEST_WAIT_SECONDS;
    } else if (may_borrow && (!loan->can_throttle || (was_hit && !rises))) {
        loan->notes.read_at = now + timer_of(loan, rises, rationed);
    } else if (loan->notes.watch < 0 && (may_borrow || isinf(loan->own_bytes))) {
        /* A watch reports nothing that happened before it was set, so one more reading follows. */
        loan->notes.backoff_seconds *= !rises;
        loan->notes.watch = watch_job(inotify, host, loan);
        loan->notes.read_at = loan->notes.watch < 0 ? now + LONGEST_WAIT_SECONDS : now;
    } else {
        loan->notes.read_at = INFINITY;
    }
    return !loan->inode || own != loan->own_bytes;
}

bool watch_read_jobs(int inotify, const struct host *host, struct lending *lending,
                     bool (*also)(const struct loan *loan)) {
    double on_timer = 0;
    VEC_EACH (loan, &lending->loans)
        on_timer += isfinite(loan->notes.read_at);
    bool changed = false;
    VEC_EACH (loan, &lending->loans)
        if (lending->now >= loan->notes.read_at || (also && also(loan)))
            changed |= read_job(inotify, host, loan, lending->now, fmax(on_timer, 1));
    return changed;
}

bool watch_take_events(int inotify, loans *all) {
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length = read(inotify, events, sizeof events);
    bool of_base = false;
    for (const char *at = events; at < events + length;) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        bool lost = event->mask & IN_Q_OVERFLOW;
        VEC_EACH (loan, all) {
            if (!lost && loan->notes.watch != event->wd)
                continue;
            loan->notes.watch = -1;
            if (isinf(loan->notes.read_at))
                loan->notes.read_at = 0;
        }
        of_base |= lost || event->len;
        at += sizeof *event + event->len;
    }
    return of_base;
}
