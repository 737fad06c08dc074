/* Finds and reads each job's cgroup, and finds the cgroups that have outlived their jobs. */
#pragma once

#include "account/ledger.h"
#include "sample/layout.h"

struct cgroup_base {
    char path[CGROUP_SIZE];
};

/* The cgroups under which HTCondor makes those of the slots. */
typedef VEC(struct cgroup_base) cgroup_bases;

/* `startd` is 0 if none runs. */
void cgroups_update(cgroup_bases *bases, const struct layout *layout, pid_t startd,
                    struct pass *pass, struct ledger *ledger);

void cgroups_read_job(struct pass *pass, struct ledger *ledger, struct job *job);
