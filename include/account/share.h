/* A process's share of its job's memory, with each page counted once.
 *
 * Exact shares (smaps_rollup) cost a walk over every page. So the share follows the kernel's cheap
 * counters, in a way that can only err low, and each step returns its doubt: the bytes by which the
 * job's total may now be wrong. A job is read exactly once its doubt has grown too large. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pages {
    int64_t anon, shmem, swap, huge; /* Bytes. */
};

struct share {
    struct pages mapped; /* All that the process maps. */
    struct pages own;    /* Its part of that. */
    bool unsure;         /* Even its new pages may be another process's. */
};

/* A process that is new to us, or has just called exec. */
int64_t share_begin(struct share *share, struct pages mapped, bool forked);

/* Its counters have been read again, `faults` page faults later. */
int64_t share_follow(struct share *share, struct pages mapped, uint64_t faults);

/* It has let go of its memory, so the shares of its kin have grown. */
int64_t share_end(struct share *share);

/* An exact read gave `own`, at a time when it mapped `then`. Follow it from there. */
void share_settle(struct share *share, struct pages then, struct pages own);

/* It borrows another process's address space, and owns nothing. */
void share_disown(struct share *share);

int64_t pages_in_ram(struct pages pages);
void pages_add(struct pages *sum, struct pages more);

/* The doubt that a job of this size may carry. */
int64_t share_tolerance(int64_t job_bytes);
