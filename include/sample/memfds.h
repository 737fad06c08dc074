/* Finds the memfds of jobs that have no cgroup. One that no process maps is in no counter, and only
 * a descriptor leads to it. */
#pragma once

#include "sample/measure.h"

struct memfd_search {
    int64_t credit; /* Descriptors that it may still look at. */
    uint32_t next;  /* The serial of the job whose turn it is. */
};

void memfds_measure(struct memfd_search *search, const struct movement *moved, struct pass *pass,
                    struct ledger *ledger);
