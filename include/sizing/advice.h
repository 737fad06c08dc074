/* What siblings should ask for, from their ads. The margins are those of sizing/rule.h. */
#pragma once

#include "sizing/siblings.h"

struct advice {
    struct sizing sizing;
    unsigned succeeded, lost_runs;
    unsigned by_htcondor; /* The jobs whose peak is HTCondor's figure. */
    double median_peak_bytes;
    double request_mib; /* NaN until one of them has succeeded, or has needed more than it asked. */
};

/* Reorders the group. */
struct advice advice_for(struct sibling_group group);
