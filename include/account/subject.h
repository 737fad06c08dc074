/* What alerts are judged for and actions aim at: one run of one job, or the node. */
#pragma once

#include "account/values.h"
#include "condor/identity.h"

/* The site may define half of these, so that policies never take its room, nor it theirs. */
enum { MAX_ALERTS = 32 };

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
    /* These three are set only in a view. The job is known to have run from one uptime to the
     * other. */
    uint64_t cgroup_inode; /* It is 0 unless the job has had a cgroup. */
    double ran_from, ran_until;
    /* The startd says these, by condor/first_run.h. */
    enum truth may_be_cut_short;
    bool access_point_agrees;
};

bool identity_is_node(const struct identity *who);
bool identity_same_run(const struct identity *a, const struct identity *b);

/* "job 1.0 of alice in slot1_2", or "the node". */
struct formatted identity_describe(const struct identity *who);
