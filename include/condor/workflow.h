/* Which step of which piece of work a job is, by what its owner or a workflow manager has put in
 * its ad. There is no I/O here. */
#pragma once

#include "condor/clue.h"

enum { BATCH_NAME_SIZE = 128 };

/* A job from the daemon's job table has all the keys, but may lack `step` and `batch`. */
struct work {
    /* Jobs of one step have the same key, also in a later submission. It is 0 if nothing tells. */
    uint64_t step_key;
    char step[NAME_SIZE]; /* A label for that step. */
    /* The jobs of one run of a workflow have the same key, those of its sub-DAGs too. It is 0
     * outside a workflow, and where the ad does not tell. */
    uint64_t run_key;
    /* Within a run, all attempts at one node or task have the same key. It is 0 if unknown. */
    uint32_t task_key;
    double dag;                  /* The cluster of its own DAGMan, or NaN. */
    char batch[BATCH_NAME_SIZE]; /* JobBatchName, printable. */
    /* Its manager would take a bad exit or a hold for a failure, even if the job ran again. */
    bool first_exit_counts;
};

/* What has been read of one ad. A zeroed one has read nothing. */
struct work_reading {
    struct work work;
    struct clue program, arguments, batch, node, pegasus_workflow, transformation;
    double top_dag;
    bool is_alone, has_max_retries;
};

/* Takes any attribute, in any order. */
void work_take(struct work_reading *in, enum job_attribute attribute, const struct ad_value *value);

struct work work_settle(const struct work_reading *in);
