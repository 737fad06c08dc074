/* Runs the learner over a history under each policy, and scores what it would have asked for. */
#pragma once

#include "sizing/replay_score.h"

enum replay_policy {
    REPLAY_ELASTIC,
    REPLAY_UP,
    REPLAY_ELASTIC_UP,
    REPLAY_BOTH,
    REPLAY_ELASTIC_BOTH,
    REPLAY_POLICIES
};

/* Set the two limits, and leave the rest zero. */
struct replay {
    double max_request_mib, lend_factor;
    struct siblings set;
    double records;
    double evaluated, taken_from_slot; /* Requests that were no numbers. */
    struct replay_history history;
    /* The daemon's learner leaves a job alone if its request is an expression. The first of these
     * takes each for a number, and the second does as the daemon does. */
    struct replay_score as_numbers[REPLAY_POLICIES], as_written[REPLAY_POLICIES];
};

/* This is a job_ad_visitor, whose context is the replay. */
bool replay_add(const struct job_ad *job, void *replay);

/* Call it once all jobs are added. It leaves each `learned_mib` as under REPLAY_ELASTIC_BOTH, with
 * expressions taken for numbers. Returns false if memory runs out. */
bool replay_run(struct replay *replay);
