/* Many processes on one shared mapping. To read them all takes long, and is out of date while they
 * still come. The one that maps most shows, in one short read, among how many its pages are shared.
 */
#pragma once

#include "account/ledger.h"
#include "sample/pass.h"

struct shared_read {
    struct task *task;
    int64_t mapped;    /* What the job's processes mapped as the latest one began. */
    double rest_until; /* An uptime. */
};

/* Needs the job's holdings. `reading_all` says that a read of all its processes is under way. */
void exact_shared_measure(struct shared_read *state, bool reading_all, struct job *job,
                          struct pass *pass, const struct ledger *ledger);
