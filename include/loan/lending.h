/* What the lender knows of the node and of each job. Times are uptimes. */
#pragma once

#include "account/job.h"
#include "loan/demand.h"

/* This is the oom_score_adj that HTCondor gives every job. */
enum { HTCONDOR_SCORE = 800 };

/* What stands behind a job's allocation on a node that overcommits. */
enum backing {
    BACKING_UNKNOWN,
    BACKING_GUARANTEED,
    BACKING_OPPORTUNISTIC,
    BACKING_AWAITED, /* It cannot run twice, and has started without room. It is never evicted. */
    BACKINGS
};

/* One job's cgroup, whether it borrows or not. Its limits are infinite if it has none. */
struct loan {
    char cgroup[CGROUP_SIZE];
    uint64_t inode;
    double own_bytes; /* The limit that HTCondor gave it, which is never lowered. */

    struct cgroup_limits found; /* The latest reading. */
    struct demand demand;
    double allocated_bytes;           /* NaN until a sample has it. */
    double ceiling_bytes;             /* The highest limit that it may be given. */
    double work_seconds;              /* What a stop would lose. */
    double started_at, sampled_bytes; /* The latter is its used. Each may be NaN. */
    double admitted_at;               /* When its starter began, or NaN. */
    enum truth may_give_way;          /* Whether this run may be cut short. */
    bool can_throttle;                /* It may be given a memory.high. */
    bool busy;        /* The kernel is still lowering its limits, so they stay as they are. */
    bool empty;       /* It has no process, and so cannot grow. */
    bool left_behind; /* It has outlasted its job, and is no slot. */

    /* The plan sets the rest. */
    double level_bytes, high_bytes; /* memory.max and memory.high. */
    int score;
    bool stopped; /* It is getting its own limit back, though it holds more, or is evicted. */
    bool resting; /* memory.high was in its way, and is gone until the job grows. */
    bool refused; /* There was no room for its next step, and it does not wait for any. */
    bool dies;    /* It is stopped, and has no swap to go to. */
    double lent_at, over_at;
    enum backing backing;
    bool gives_way;                  /* It is opportunistic, and not only in a dry run. */
    bool would_have_gone;            /* A dry run has found that it would have been evicted. */
    bool evicted, eviction_due;      /* The lender clears the latter. */
    bool chosen;                     /* For a stop, in the plan that is being made. */
    double fits_since, withdrawn_at; /* These lead up to its promotion, and are NaN before. */

    /* The plan does not look at the lender's own notes. */
    struct loan_notes {
        char slot[NAME_SIZE];
        pid_t starter;
        uint64_t starter_ticks;
        enum backing recorded_backing;
        bool recorded_gives_way;
        bool recorded_gone;
        bool owns_high; /* No memory.high there is anybody else's. */
        int score, score_error;
        double score_at; /* When its processes' scores are next checked. */
        double recorded_bytes;
        struct task *lowering;
        int watch; /* A one-shot inotify watch, or -1. */
        double read_at, hit_at, backoff_seconds;
    } notes;
};

typedef VEC(struct loan) loans;

struct overcommit {
    enum { OVERCOMMIT_OFF, OVERCOMMIT_DRY_RUN, OVERCOMMIT_LIVE } mode;
    double backed_bytes;    /* The RAM less the reserve. */
    double allocated_bytes; /* All of the startd's claimed slots, or NaN. */
    double warm_up_seconds, promote_seconds;
    bool paused;
    bool offers;                /* Nothing keeps the node from taking jobs beyond its RAM. */
    double notice_seconds;      /* A job that starts is in that sum after so long. */
    bool review_due;            /* A sample has come. The plan clears it. */
    double evicted_at, live_at; /* The plan sets these. */
};

/* Any of the figures may be NaN, and nothing is then lent or called back by it. */
struct lending {
    loans loans;
    struct overcommit overcommit;
    double now;
    double waiting_since; /* For room to lend, since the last refusal; or 0. The plan sets it. */
    double available_bytes;
    double capacity_bytes;               /* What the jobs that have limits could hold in all. */
    double uncertain_bytes;              /* How far that figure moved while the jobs were read. */
    double reserve_bytes;                /* No loan comes out of this. */
    double offered_bytes;                /* What the startd offers to new jobs, whatever is lent. */
    double least_total_bytes;            /* The RAM, or the smallest cap above the jobs. */
    double largest_without_cgroup_bytes; /* Of the jobs whose score cannot be set. */
    bool sets_scores;                    /* The plan's scores are put in force. */
    bool guaranteed;                     /* They are in force for every job. */
    bool lends_idle;                     /* New loans may rely on that. */
    bool may_recall;                     /* Each borrower and the node have just been read. */
};

static inline bool loan_is_out(const struct loan *loan) {
    return loan->level_bytes > loan->own_bytes || loan->found.max_bytes > loan->own_bytes;
}

/* Whether the job is past its own limit. */
static inline bool loan_is_in_use(const struct loan *loan) {
    return loan->demand.bytes > loan->own_bytes;
}

/* Whether the job could hold memory that is guaranteed to others. */
static inline bool loan_is_owed(const struct loan *loan) {
    return loan_is_out(loan) || loan->gives_way;
}

/* A pause is too late for a job that the policy has let in. */
static inline bool loan_is_under_overcommit(const struct lending *lending,
                                            const struct loan *loan) {
    return lending->overcommit.mode == OVERCOMMIT_LIVE ||
           loan->admitted_at < lending->overcommit.live_at;
}
