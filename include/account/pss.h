/* A process's PSS: its part of its job's memory, with each page counted once.
 *
 * The exact figure (smaps_rollup) costs a walk over every page. So this follows the kernel's cheap
 * counters, in a way that can only err low. Each step returns its uncertainty: the bytes by which
 * the job's total may now be wrong. A job is read exactly once that has grown too large. */
#pragma once

#include "base/common.h"

struct pages {
    int64_t anon, shmem, swap, huge; /* Bytes. */
    int64_t locked;                  /* Of files on disk. */
};

enum pss_basis {
    PSS_WHOLE,   /* Its PSS and those of its job's other processes cover all that it maps. */
    PSS_UNREAD,  /* It is a fork, and even its new pages may be another process's. */
    PSS_PRIVATE, /* It is a fork that was read alone, and is billed for its private pages. */
};

struct pss {
    struct pages mapped; /* All that the process maps. */
    struct pages own;    /* Its part of that. */
    /* A shared page is copied or dropped only once, so it adds to the uncertainty only once. */
    int64_t unaccounted;
    enum pss_basis basis;
};

/* The process is new, or has just called exec. */
int64_t pss_begin(struct pss *pss, struct pages mapped, bool forked);

/* Its counters have been read again, `faults` page faults later. */
int64_t pss_follow(struct pss *pss, struct pages mapped, uint64_t faults);

/* It has let go of its memory, so the PSS of those that shared it has grown. */
int64_t pss_end(struct pss *pss);

/* An exact read gave `own`, at a time when it mapped `then`. Follow it from there. */
void pss_settle(struct pss *pss, struct pages then, struct pages own);

/* An exact read of this fork alone gave `own_anon`, at a time when it mapped `anon`. */
void pss_settle_alone(struct pss *pss, int64_t anon, int64_t own_anon);

/* What a fork maps and is not billed for. This uncertainty ends with the process. */
int64_t pss_unbilled(const struct pss *pss);

/* It borrows another process's address space, and owns nothing. */
void pss_disown(struct pss *pss);

int64_t pages_in_ram(struct pages pages);
void pages_add(struct pages *sum, struct pages more);

/* The uncertainty that a job of this size may carry. */
int64_t pss_tolerance(int64_t job_bytes);
