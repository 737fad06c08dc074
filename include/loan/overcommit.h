/* Which jobs a node guarantees when it advertises more memory than it has, and what more it can
 * take. An opportunistic job is a borrower that has no memory of its own, so loan/plan.h says when
 * it must go, and loan/scores.h puts it first in the OOM killer's order. There is no I/O here. */
#pragma once

#include "loan/lending.h"

/* Gives each job that a sample has described its backing, and promotes the jobs that have room. */
void overcommit_review(struct lending *lending);

/* The startd adds up its slots itself, so that jobs which start together cannot take the same
 * memory. A job may start if that sum, with its own slot, stays within one of the first three. */
struct overcommit_offer {
    double backed_bytes;        /* For any job, also while slotmem is dead. */
    double guaranteed_bytes;    /* For a job that cannot be opportunistic. */
    double opportunistic_bytes; /* For one that can. */
    double room_bytes;          /* What is not guaranteed to any job that the lender knows. */
    /* With HTCondor's score, a job above this size is ahead of the opportunistic ones. It is NaN
     * unless such a job could start as guaranteed: in the room, on a claim, or from a checkpoint.
     */
    double large_bytes;
};

#define NO_OVERCOMMIT_OFFER ((struct overcommit_offer){NAN, NAN, NAN, NAN, NAN})

/* `spare_bytes` is what could be lent now. */
struct overcommit_offer overcommit_offer(const struct lending *lending, double spare_bytes);

/* What is free for another opportunistic job, once the young jobs have filled their slots. */
double overcommit_free_bytes(const struct lending *lending, double spare_bytes);
