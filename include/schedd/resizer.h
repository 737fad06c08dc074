/* What the parts of the daemon beside the schedd share.
 *
 * It keeps nothing of its own. Each step follows from a job's ad as it is, and each edit is one
 * transaction that leaves an ad from which the next step follows. So it may die at any moment. */
#pragma once

#include "schedd/queue_log.h"
#include "schedd/settings.h"

/* In HTCondor's LOG directory. */
#define RESIZER_JOURNAL "slotmem-learn.jsonl"

struct resizer {
    struct condor condor;
    struct schedd_settings settings;
    struct queue_log log;
    struct job_table table;
    bool prints;                /* Decisions also go to standard output. */
    bool only_restores;         /* It raises and lowers nothing, and a pause does not stop it. */
    bool paused;                /* It only gives lowered jobs their requests back. */
    size_t edits;               /* How many jobs it has edited or released so far. */
    char problem[PROBLEM_SIZE]; /* The latest failure of this pass, or empty. */
};

/* Reads what is new in the log. Returns whether the table is whole, so that it may be acted on. */
bool resizer_catch_up(struct resizer *resizer);

/* A request that the job may have with no questions, or NaN. It is the one in its cluster's ad,
 * unless a transform may have cut that down for the job, or no owner may edit it. */
double resizer_granted_mib(const struct resizer *resizer, const struct queued *job);

/* Notes condor->problem as a failure, after which every job is looked at again. */
void resizer_fail(struct resizer *resizer);

/* One line of the journal. The words of `outcome` are those of a node's journal. */
struct resizer_line {
    const char *action, *outcome, *why, *reason;
    const struct job_ad *job; /* NULL if it is about the daemon itself. */
    const struct job_id *ids; /* If several were treated alike, all of them, in order. */
    size_t jobs;
};

void resizer_record(struct resizer *resizer, struct resizer_line entry);
