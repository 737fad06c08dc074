/* What alerts are judged for and actions aim at: one run of one job, or the node. */
#pragma once

#include "account/values.h"

enum { MAX_ALERTS = 16, NAME_SIZE = 48 };

/* Every string is a label, and empty if it is unknown. All zero for the node. */
struct identity {
    pid_t starter; /* With its start time, this names the run. */
    uint64_t starter_ticks;
    char slot[NAME_SIZE], owner[NAME_SIZE];
    char name[192]; /* "slot1_2@host" */
    char user[192]; /* The owner with the domain: "alice@example.org" */
    char job_id[24], global_job_id[192];
};

enum truth { TRUTH_UNKNOWN, TRUTH_NO, TRUTH_YES };

struct alert_timer {
    bool firing;
    enum truth now;  /* Whether the condition holds in the latest sample. */
    enum truth last; /* The latest answer that was known. */
    double seconds;  /* How long that answer has held. */
};

struct subject {
    struct identity who;
    double value[VALUE_COUNT]; /* A job has the node's values too. */
    struct alert_timer alert[MAX_ALERTS];
};

bool identity_is_node(const struct identity *who);
bool identity_same_run(const struct identity *a, const struct identity *b);

/* "job 1.0 of alice in slot1_2", or "the node". */
struct formatted identity_describe(const struct identity *who);
