/* Which step of which piece of work a job is, by what its owner or a workflow manager has put in
 * its ad. There is no I/O here. */
#pragma once

#include "condor/ad_stream.h"
#include "condor/identity.h"
#include "condor/job_attributes.h"

enum { BATCH_NAME_SIZE = 128 };

struct work {
    /* Jobs of one step have the same key, also in a later submission. It is 0 if nothing tells. */
    uint64_t step_key;
    char step[NAME_SIZE]; /* A label for that step. */
    /* The jobs of one run of a workflow have the same key. It is 0 outside a workflow. */
    uint64_t run_key;
    double dag;                  /* The cluster of its DAGMan, or NaN. */
    char batch[BATCH_NAME_SIZE]; /* JobBatchName, printable. */
    bool first_exit_counts; /* Its manager would learn of a bad exit even if the job ran again. */
};

/* What has been read of one ad. A zeroed one has read nothing. */
struct work_reading {
    struct work work;
    bool has_group;
};

/* Takes any attribute, in any order. */
void work_take(struct work_reading *in, enum job_attribute attribute, const struct ad_value *value);

struct work work_settle(const struct work_reading *in);
