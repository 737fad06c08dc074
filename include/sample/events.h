/* The kernel's word that a job has reached its limit, or has had an OOM kill. It needs cgroup v2.
 * A job is reported once between two samples, so no job can keep the sampler busy. */
#pragma once

#include "account/ledger.h"
#include "linux/host.h"

struct job_watch {
    uint32_t job;
    uint64_t cgroup_inode;
    int watch;
};

struct events {
    int inotify; /* It is readable while an event waits, and -1 where none can come. */
    VEC(struct job_watch) watches;
};

void events_open(struct events *events, const struct host *host);
void events_close(struct events *events);

/* Watches each running job, and no other. Call it after each sample. */
void events_watch_jobs(struct events *events, const struct host *host, const struct ledger *ledger);

/* The serial of the next job that has had an event, or 0. Never waits. */
uint32_t events_next(struct events *events);
