/* What every stage of a sample is given: the machine, the time, and how long it may wait. */
#pragma once

#include "base/task.h"
#include "linux/host.h"

enum { MAX_ABANDONED_TASKS = 32 };

struct pass {
    const struct host *host;
    double (*uptime)(void); /* It is past `now` once the sample has stalled. */
    bool patient;           /* Wait for slow reads, where a daemon would go on without them. */
    uint64_t number;        /* The first sample is 1. */
    double now, wall;       /* The uptime and the time of day as it began. */
    double elapsed;         /* Since the previous one began. */
    double patience;        /* How long it may still wait for background tasks. */
    int shortage; /* Descriptors or memory have run out, so this sample's figures are unknown. */
    struct task *abandoned[MAX_ABANDONED_TASKS]; /* NULL where there is room. */
};

void pass_begin(struct pass *pass, double wall);
void pass_close(struct pass *pass);

double pass_wall_at(const struct pass *pass, double uptime);
double pass_uptime_at(const struct pass *pass, double wall);

/* Takes note if the error is a shortage, and says whether it is. */
bool pass_ran_short(struct pass *pass, ssize_t error);

/* Waits for a background task, within the sample's patience. */
void *pass_await(struct pass *pass, struct task *task);

/* Starts the task if there is `data` for it, and waits as above. Otherwise it only looks at one
 * that runs already. Returns the data of a task that is done, for the caller to release. */
void *pass_run_task(struct pass *pass, struct task **task, task_step *run, task_step *dispose,
                    void *data);

/* Whether there is patience left for one whole wait. */
bool pass_can_await(const struct pass *pass);

/* Lets go of a task that may be stuck. Only so many may be stuck at once, so ask first. */
bool pass_can_abandon(const struct pass *pass);
void pass_abandon(struct pass *pass, struct task **task);
