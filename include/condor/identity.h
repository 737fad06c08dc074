/* How HTCondor names one run of one job. */
#pragma once

#include "base/common.h"

enum { NAME_SIZE = 48, FULL_NAME_SIZE = 192 };

/* Every string is a label, and empty if it is unknown. All zero for the node. */
struct identity {
    pid_t starter; /* With its start time, this names the run. */
    uint64_t starter_ticks;
    char slot[NAME_SIZE], owner[NAME_SIZE];
    char name[FULL_NAME_SIZE]; /* "slot1_2@host" */
    char user[FULL_NAME_SIZE]; /* The owner with the domain: "alice@example.org" */
    char job_id[24], global_job_id[FULL_NAME_SIZE];
};
