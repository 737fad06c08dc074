/* A process's share of its job's memory, with each page counted once.
 *
 * Exact shares (smaps_rollup) cost a walk over every page. So the share follows the kernel's cheap
 * counters, in a way that can only err low. Each step returns its uncertainty: the bytes by which
 * the job's total may now be wrong. A job is read exactly once that has grown too large. */
#pragma once

#include "base/common.h"

struct pages {
    int64_t anon, shmem, swap, huge; /* Bytes. */
    int64_t locked;                  /* Of files on disk. */
};

enum share_basis {
    SHARE_WHOLE,   /* Its share and those of its job's other processes cover all that it maps. */
    SHARE_UNREAD,  /* It is a fork, and even its new pages may be another process's. */
    SHARE_PRIVATE, /* It is a fork that was read alone, and is billed for its private pages. */
};

struct share {
    struct pages mapped; /* All that the process maps. */
    struct pages own;    /* Its part of that. */
    /* A shared page is copied or dropped only once, so it adds to the uncertainty only once. */
    int64_t unaccounted;
    enum share_basis basis;
};

/* The process is new, or has just called exec. */
int64_t share_begin(struct share *share, struct pages mapped, bool forked);

/* Its counters have been read again, `faults` page faults later. */
int64_t share_follow(struct share *share, struct pages mapped, uint64_t faults);

/* It has let go of its memory, so the shares of those who shared it have grown. */
int64_t share_end(struct share *share);

/* An exact read gave `own`, at a time when it mapped `then`. Follow it from there. */
void share_settle(struct share *share, struct pages then, struct pages own);

/* An exact read of this fork alone gave `own_anon`, at a time when it mapped `anon`. */
void share_settle_alone(struct share *share, int64_t anon, int64_t own_anon);

/* What a fork maps and is not billed for. This uncertainty ends with the process. */
int64_t share_unbilled(const struct share *share);

/* It borrows another process's address space, and owns nothing. */
void share_disown(struct share *share);

int64_t pages_in_ram(struct pages pages);
void pages_add(struct pages *sum, struct pages more);

/* The uncertainty that a job of this size may carry. */
int64_t share_tolerance(int64_t job_bytes);
