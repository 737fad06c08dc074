/* The flags --owner, --job and --since, which narrow down `report` and `history`. */
#pragma once

#include "cli/cli.h"

struct filter {
    const char *owner, *job, *since; /* As they were typed, or NULL. */
    double cluster, proc;            /* NaN for any. */
    double since_wall;
};

// clang-format off
#define FILTER_FLAGS(filter)                                                                       \
    {"--owner", "NAME", .text = &(filter).owner},                                                  \
    {"--job", "JOB", .text = &(filter).job},                                                       \
    {"--since", "TIME|DATE", .text = &(filter).since}
// clang-format on

/* Takes "17", "17.0" or a global job id. The proc of a whole cluster is NaN. */
bool filter_parse_job(const char *text, double *cluster, double *proc);

/* Reads the flags' values. Returns false, after logging why, if one is bad. */
bool filter_prepare(struct filter *filter);

bool filter_is_set(const struct filter *filter);

/* `time` is the time of day. What is not known to match is left out. */
bool filter_keeps(const struct filter *filter, const struct identity *who, double time);

/* The same for a journal's entry, which is kept if any of its jobs is. */
bool filter_keeps_entry(const struct filter *filter, const json_t *entry);

struct job_range {
    double cluster, first_proc, last_proc;
};

/* Takes the next jobs that --job keeps off a list such as "7.3-99,8.0". False at its end. */
bool filter_next_jobs(const struct filter *filter, const char **list, struct job_range *out);
