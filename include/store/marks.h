/* What `grow` and `requeue` leave for `classad`: small files that only root can write. */
#pragma once

#include "account/ledger.h"
#include "store/json.h"

#define MARKS_DIR "marks"

#define MARK_LOAN "loan"     /* This run may borrow. */
#define MARK_STOP "stop"     /* The startd is to hold this run. */
#define MARK_VACATE "vacate" /* This run was told to leave. */
#define MARK_GRANT "grant"   /* For the node: every job may borrow. */

struct marks {
    const char *run_dir, *boot_id;
};

/* A mark is for one run of one job, or for the node. Takes over `content`, which comes from
 * builder_begin_for_boot(). Logs a failure. */
bool mark_set(struct marks marks, const char *kind, const struct identity *who,
              struct builder *content);

/* NULL if there is none. */
json_t *mark_load(struct marks marks, const char *kind, const struct identity *who);

void mark_remove(struct marks marks, const char *kind, const struct identity *who);

/* Has the startd hold this run within that time. -ESRCH if it has ended. */
int mark_stop(struct marks marks, int proc, const struct identity *who, const char *reason,
              double seconds);

bool marks_exist(struct marks marks, const char *kind);

/* Counts a run that has concluded as saved or lost, by its marks, and removes them. Returns
 * whether slotmem stopped it. */
bool marks_count_ending(struct marks marks, struct ledger *ledger, const struct job *job);

/* Removes the marks that runs have left long ago, unseen by collectd. `proc` is the open proc
 * directory. */
void marks_sweep(struct marks marks, int proc);
