/* Ends proven leftovers: the processes of ended jobs, and the SysV segments that those made. */
#pragma once

#include "action/exempt.h"
#include "sample/sampler.h"

struct reap_request {
    double grace_seconds; /* Between TERM and KILL. */
    bool dry_run;
    struct exemptions exempt;
};

/* What became of one ended job's leftovers. */
struct reap_tally {
    uint32_t serial;
    char whose[128]; /* "job 1.0 of alice" */
    double bytes_before, bytes_after;
    unsigned processes, segments; /* Signalled, and removed; in a dry run, those that would be. */
    unsigned survivors;
    int error; /* The latest errno value that kept something from being ended, or 0. */
};

typedef VEC(struct reap_tally) reap_tallies;

/* Two reapers would undo each other's SIGSTOP with the SIGCONT that follows each SIGTERM, so one
 * runs at a time. This takes the turn until the process ends, and comes before the sample. It is
 * false only if another reaper has the turn and `wait` is false. */
bool reaper_take_turn(const char *run_dir, bool wait);

/* The sampler must be at rest. Takes the grace time and ten seconds at most, and a sample's time.
 * False if memory ran out or the last sample was incomplete, so that `out` may lack something. */
bool reaper_run(struct sampler *sampler, const struct reap_request *request, reap_tallies *out);
