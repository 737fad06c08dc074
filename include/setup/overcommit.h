/* What the policy `overcommit` needs of an execute node, for `setup` and `doctor`. */
#pragma once

#include "condor/startd.h"
#include "setup/plan.h"

/* Both texts are sentences, and empty if there is nothing to say. */
struct need {
    char finding[400], remedy[400];
};

/* Something without which no job's memory can be guaranteed. It reads the config files. */
struct need overcommit_lacks(struct condor *files);

/* Something that keeps the node from gaining by the policy. `startd` is NULL if none answers. */
struct need overcommit_would_gain_by(struct condor *files, struct condor *startd);

/* Fails the plan if it has the policy and the node lacks something, and notes what else to do. */
bool overcommit_check(struct plan *plan, const struct choice *old);
