/* Shared memory that needs no process: SysV segments, and files in /dev/shm. */
#pragma once

#include "account/ledger.h"
#include "sample/pass.h"

struct shm_listing {
    struct task *task;
    double listed_at;
};

/* Call it after the counters, which hold any segment that was attached when they were read.
 * False if the segments could not be read. */
bool segments_update(struct pass *pass, struct ledger *ledger);

void segments_list_files(struct shm_listing *state, struct pass *pass, struct ledger *ledger);
