/* Says why HTCondor's MemoryUsage differs from what a job uses. Unknown figures are NaN. */
#pragma once

#include "base/common.h"

struct gap_facts {
    double condor_bytes, used_bytes, peak_bytes, shared_bytes, cache_bytes, live_processes;
    bool in_cgroup;
};

enum gap_cause {
    GAP_UNKNOWN,
    GAP_NONE,
    GAP_MAXIMUM,      /* It is a running maximum, and the job has shrunk. */
    GAP_CACHE,        /* It counts the cgroup's page cache. */
    GAP_SHARED_TWICE, /* It sums RSS over processes that share pages. */
    GAP_MAPPED_FILES, /* RSS holds mapped files. */
    GAP_SPIKE,        /* It saw a peak that no sample of ours did. */
    GAP_STALE,        /* It is updated rarely. */
    GAP_UNMAPPED,     /* It misses shared memory. */
    GAP_CAUSES,
};

_Static_assert(GAP_CAUSES <= 32, "each cause needs a bit of an unsigned");

/* Returns the causes that the figures allow, as bits (1 << cause). At least one is set. */
unsigned gap_causes(const struct gap_facts *facts);
