/* Exact reads of jobs' processes. One holds the process's memory lock, for seconds if that is huge
 * and for ever if it is stuck. So they run in a background task, with a copy of all they need. */
#pragma once

#include "sample/scan.h"

#include <stdatomic.h>

struct reading {
    struct process process;
    int error;
    bool borrows; /* Its parent's address space. */
    struct proc_rollup rollup;
    int64_t moved; /* Bytes left out of it, until the next read. */
};

struct exact_read {
    uint32_t job;
    bool forks_only; /* Just those that have never been read. */
    VEC(struct reading) readings;
    double seconds;
};

/* A background task's data: reads that run one after another. */
struct exact_batch {
    int proc;
    VEC(struct exact_read) reads;
    atomic_size_t done;  /* So many reads are complete, and will not be touched again. */
    atomic_size_t place; /* The reading under way, in the next one. */
    atomic_bool called_off;
    size_t seen_place; /* Only the sampling thread uses these two. */
    double seen_at;
};

/* Makes the batch if it is NULL. It fails only when memory or descriptors have run out. */
bool exact_batch_add(struct exact_batch **batch, const struct pass *pass,
                     const struct ledger *ledger, uint32_t job, bool forks_only);

void exact_batch_run(void *data);
void exact_batch_free(void *data);
