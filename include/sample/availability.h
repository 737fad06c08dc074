/* What new work could really get: the node's free memory, within any cap on HTCondor's cgroups. */
#pragma once

#include "account/ledger.h"
#include "linux/host.h"
#include "linux/node.h"

struct availability {
    char jobs_cgroup[CGROUP_SIZE]; /* The cgroup that holds all jobs. Empty while it is unknown. */
    bool saw_job_without_cgroup;
};

/* Finds that cgroup, from the startd's own and HTCondor's BASE_CGROUP. `startd` may be 0. */
void availability_locate(struct availability *state, const struct host *host, pid_t startd,
                         const char *base_cgroup, const struct ledger *ledger);

/* Sets the node's available and limit. It is cheap enough to call between samples. */
void availability_update(const struct availability *state, const struct host *host,
                         const struct node_memory *memory, struct ledger *ledger);
