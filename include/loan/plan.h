/* Decides every loan on the node. A job's level is the memory that it may use: its own limit and
 * its loan. There is no I/O here, and times are uptimes.
 *
 * One rule keeps bystanders safe: if every job filled its limit at once, the node would still have
 * the memory. The kernel enforces those limits, so nothing has to react in time. */
#pragma once

#include "account/job.h"
#include "linux/cgroup_limit.h"

enum loan_end {
    LOAN_GOES_ON,
    LOAN_NO_ROOM,    /* The job must be stopped, because the node can lend it no more. */
    LOAN_AT_CEILING, /* It must be stopped, because it has had all that the factor allows. */
    LOAN_KILLED,     /* The kernel is to kill it at its level. */
};

/* One job's cgroup. Its limits are infinite if it has none. */
struct loan {
    /* These are kept from one review to the next. */
    char cgroup[CGROUP_SIZE];
    uint64_t inode;
    double own_bytes;        /* The limit that HTCondor gave it, which is never lowered. */
    double level_bytes;      /* Its own limit plus its loan. */
    double max_bytes;        /* memory.max: the level, plus a margin if it has memory.high. */
    double high_bytes;       /* memory.high, where the kernel throttles it and reports that. */
    double former_max_bytes; /* memory.max before the latest change, which may have failed. */
    double lent_at, frozen_at, stopped_at; /* Each is 0 unless that has happened. */
    unsigned end;                          /* An enum loan_end. */

    /* These are read anew for each review. */
    struct cgroup_limits found;
    struct identity who; /* Only the slot is known until a sample has seen the job. */
    double allocated_bytes, peak_bytes;
    double ceiling_bytes; /* The highest level that it may be given. */
    bool asked;           /* `grow` has run for it, so it may have what new jobs would get. */
    bool uses_high;       /* It borrows in steps at memory.high, and not in advance. */
    bool holdable;        /* The startd may be asked to hold it. */
};

typedef VEC(struct loan) loans;

struct lending {
    loans loans; /* The oldest job is first. */
    double now;
    /* What the node has available, less what jobs with no limit may still take. May be NaN. */
    double available_bytes;
    double uncertain_bytes;   /* How far that figure moved while the jobs were read. */
    double reserve_bytes;     /* No loan comes out of this. */
    double unallocated_bytes; /* What the startd offers to new jobs. */
    bool offer_shrinks;       /* The startd takes loans off that offer. */
    bool may_stop;            /* Otherwise no job is frozen or held. */
    bool all_or_nothing;      /* A loan is kept or ended whole, as no new level can be stored. */
    double room_bytes;        /* The result: what would be left if every job filled its level. */
};

/* Sets each loan's level, limits and end. */
void loans_plan(struct lending *lending);

/* Whether a job that holds this much needs its next step, and whether it is past its level. */
bool loan_is_needed(const struct loan *loan, const struct cgroup_limits *found);
bool loan_is_overdrawn(const struct loan *loan, const struct cgroup_limits *found);
