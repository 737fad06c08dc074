/* What `grow` and `requeue` leave for `classad`: small files that only root can write. */
#pragma once

#include "store/json.h"

#define MARKS_DIR "marks"

#define MARK_LOAN "loan"   /* This run may borrow. */
#define MARK_STOP "stop"   /* The startd is to hold this run. */
#define MARK_GRANT "grant" /* For the node: jobs start with a loan. */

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

/* Removes the marks of runs that have ended. `proc` is the open proc directory. */
void marks_sweep(struct marks marks, int proc);
