/* The latest OOM kills in slots, and whether the node or the job ran out. HTCondor holds the victim
 * in the same words either way, and the access point waits to be told which it was.
 *
 * This reads the kernel's log between samples too, with a descriptor of its own. It writes nothing
 * about a job to the ledger, which may not yet know that the slot has changed hands. */
#pragma once

#include "linux/oom_log.h"
#include "sample/last_peaks.h"
#include "sample/oom.h"
#include "sample/startd_query.h"

enum { MAX_OOM_KILLS = 256 };

struct oom_kill {
    char slot[SLOT_SIZE];
    double at, wall;
    double last_at; /* When the last of its processes was killed. */
    bool by_node;   /* A limit above the job was reached, and the job was within its allocation. */
    double peak_bytes; /* What the job reached. It is 0 if that is known to be within its slot. */
};

struct oom_kills {
    VEC(struct oom_kill) list; /* Oldest first. */
    bool known;                /* Otherwise a kill would go unseen. */
    bool unpublished;          /* One of those two has changed. Whoever publishes clears this. */

    /* The limit that a cgroup had before its loan, or NaN. The sampler's owner may set this. */
    double (*limit_before_loan)(uint64_t cgroup_inode);

    bool reading; /* The log is open, and its cgroups can be turned into slots. */
    struct oom_watch watch;
    struct oom_record latest; /* What the log has said so far of the latest victim. */
    double rest_until;
};

/* What tells whose a kill was, and how much that job held. */
struct oom_sources {
    const struct layout *layout;
    const struct startd_link *startd;
    struct last_peaks *last_peaks;
    struct pass *pass;
    struct ledger *ledger;
};

/* Lists the kills that are new, and drops those that are too old. Never waits. */
void oom_kills_update(struct oom_kills *kills, const struct oom_sources *sources);

/* The next update is due after so many seconds, or once *descriptor is readable. That is -1 for a
 * moment after each update, so that a flood of messages is read in batches. */
double oom_kills_wait(const struct oom_kills *kills, double now, int *descriptor);

void oom_kills_close(struct oom_kills *kills);
