#include "sample/events.h"

#include <sys/inotify.h>

void events_open(struct events *events, const struct host *host) {
    bool v2 = host->cgroups.found && !host->cgroups.v1;
    *events = (struct events){.inotify = v2 ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1};
}

void events_close(struct events *events) {
    file_close(&events->inotify);
    VEC_FREE(&events->watches);
}

/* The kernel keeps a watch after its cgroup has been removed. */
static bool keep_watch(int inotify, const struct ledger *ledger, const struct job_watch *watch) {
    const struct job *job = ledger_job(ledger, watch->job);
    if (job && job->state == JOB_RUNNING && job->cgroup.memory.inode == watch->cgroup_inode)
        return true;
    inotify_rm_watch(inotify, watch->watch);
    return false;
}

void events_watch_jobs(struct events *events, const struct host *host,
                       const struct ledger *ledger) {
    VEC_KEEP(watch, &events->watches, keep_watch(events->inotify, ledger, watch));
    VEC_EACH (job, &ledger->jobs) {
        bool wanted = events->inotify >= 0 && job->state == JOB_RUNNING && job->cgroup.readable;
        VEC_EACH (known, &events->watches)
            wanted &= known->job != job->serial;
        char path[PATH_MAX];
        struct job_watch *watch = wanted ? VEC_PUSH(&events->watches) : NULL;
        if (!watch)
            continue;
        TEXT_FORMAT(path, "%s%s/memory.events", host->cgroups.dir,
                    path_below(job->cgroup.path, host->cgroups.top));
        *watch =
            (struct job_watch){job->serial, job->cgroup.memory.inode,
                               inotify_add_watch(events->inotify, path, IN_MODIFY | IN_ONESHOT)};
    }
    VEC_KEEP(watch, &events->watches, watch->watch >= 0);
}

uint32_t events_next(struct events *events) {
    uint32_t job = 0;
    struct inotify_event event;
    while (!job && read(events->inotify, &event, sizeof event) == sizeof event) {
        VEC_EACH (watch, &events->watches)
            job = watch->watch == event.wd ? watch->job : job;
        VEC_KEEP(watch, &events->watches, watch->watch != event.wd);
    }
    return job;
}
