/* Decides the order in which the OOM killer takes the jobs while loans are out. There is no I/O. */
#pragma once

#include "linux/oom_score.h"
#include "loan/lending.h"

/* Sets each job's score. */
void scores_give(struct lending *lending);

/* A job up to this size is, with HTCondor's own score, behind one that has that score. */
double scores_largest_behind(const struct lending *lending, int score);

/* A job up to this size is so behind every job that has a loan now. */
double scores_largest_unscored(const struct lending *lending);
