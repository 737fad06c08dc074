/* Tags are small files that only root can write. Through them, actions and the lender tell the
 * startd's cron job, and each other, what was decided about one run of a job. */
#pragma once

#include "account/ledger.h"
#include "store/json.h"

#define TAGS_DIR "marks"

#define TAG_LOAN "loan"     /* This run has borrowed. */
#define TAG_STOP "stop"     /* The startd is to hold this run. */
#define TAG_VACATE "vacate" /* This run was told to leave. */
#define TAG_OPPORTUNISTIC "opportunistic"
#define TAG_PROMOTED "promoted" /* This run was opportunistic, and is guaranteed now. */

struct tags {
    const char *run_dir, *boot_id;
};

struct formatted tags_dir(struct tags tags);

/* Takes over `content`, which comes from
 * builder_begin_for_boot(). Logs a failure. */
bool tag_set(struct tags tags, const char *kind, const struct identity *who,
             struct builder *content);

/* NULL if there is none. */
json_t *tag_load(struct tags tags, const char *kind, const struct identity *who);

void tag_remove(struct tags tags, const char *kind, const struct identity *who);

/* Has the startd hold this run within that time. -ESRCH if it has ended. */
int tag_stop(struct tags tags, int proc, const struct identity *who, const char *reason,
             double seconds);

bool tags_exist(struct tags tags, const char *kind);

void tag_as_opportunistic(struct tags tags, int proc, const struct identity *who);
void tag_as_promoted(struct tags tags, const struct identity *who, double after_seconds);

/* Notes in the ledger which running jobs are opportunistic, and adds them up for the node. */
void tags_mark_opportunistic(struct tags tags, struct ledger *ledger);

/* Counts a run that has concluded as saved or lost, by its tags, and removes them. While the
 * node `lends`, a job can borrow and end before it has a tag. Returns whether slotmem stopped it.
 */
bool tags_count_ending(struct tags tags, struct ledger *ledger, const struct job *job, bool lends);

/* Removes the tags that runs have left long ago, unseen by collectd. `proc` is the open proc
 * directory. */
void tags_sweep(struct tags tags, int proc);
