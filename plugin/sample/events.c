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
        if (events->inotify < 0 || job->state != JOB_RUNNING || !job->cgroup.readable ||
            VEC_FIND(known, &events->watches, known->job == job->serial))
            continue;
        const char *below = path_below(job->cgroup.path, host->cgroups.top);
        int watch = inotify_add_watch(events->inotify,
                                      FORMAT("%s%s/memory.events", host->cgroups.dir, below),
                                      IN_MODIFY | IN_ONESHOT);
        if (watch >= 0)
            VEC_ADD(&events->watches,
                    (struct job_watch){job->serial, job->cgroup.memory.inode, watch});
    }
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
