/* Ends proven leftovers: the processes of ended jobs, and the SysV segments that those made. */
#pragma once

#include "sample/sampler.h"

struct reap_request {
    double grace_seconds; /* Between TERM and KILL. */
    bool dry_run;
    /* Whether to leave this ended job's leftovers alone. Any part of `who` may be unknown, and
     * `login`, the Unix user that it ran as, is "" if that has no known name. NULL spares none. */
    bool (*spares)(const struct identity *who, const char *login, const void *context);
    const void *context;
};

/* What became of one ended job's leftovers. */
struct harvest {
    uint32_t serial;
    struct identity who;
    char owner[NAME_SIZE];
    double bytes_before, bytes_after;
    unsigned processes, segments; /* Signalled, and removed; in a dry run, those that would be. */
    unsigned survivors;
    int error; /* The latest errno value that kept something from being ended, or 0. */
};

typedef VEC(struct harvest) harvests;

/* The sampler must be at rest. Takes the grace time and ten seconds at most, and a sample's time.
 * False if memory ran out or the last sample was incomplete, so that `out` may lack something. */
bool reaper_run(struct sampler *sampler, const struct reap_request *request, harvests *out);
