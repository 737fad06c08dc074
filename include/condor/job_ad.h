/* A job as the schedd's queue or history has it. Its owner could have written all but its names. */
#pragma once

#include "condor/client.h"

#include <stdio.h>

enum job_status { STATUS_IDLE = 1, STATUS_RUNNING, STATUS_REMOVED, STATUS_COMPLETED, STATUS_HELD };

/* Unknown numbers are NaN, and unknown texts empty. Times are in seconds since 1970. */
struct job_ad {
    double cluster, proc; /* These two are always known. */
    double status, universe;
    double cluster_jobs;         /* How many jobs were submitted in its cluster. */
    bool late;                   /* Its cluster is materialized late. */
    char owner[NAME_SIZE];       /* A label. */
    char program[NAME_SIZE];     /* The executable's last part, as a label. */
    uint64_t owner_key, cmd_key; /* Hashes of the whole texts, since labels can look alike. */
    uint64_t schedd_key;

    double submitted, started, ended; /* It started its latest run then, and left the queue. */
    double run_seconds;               /* Of its latest run that has ended. */
    double starts, exit_code, exit_signal;
    bool has_run; /* A run has begun, though its program may not have. */

    double requested_bytes; /* What its owner asked for. Unknown if that is an expression. */
    double allocated_bytes; /* The slot of its latest run. */
    double learned_bytes;   /* The size that learning has set for it. */
    char learned_why[128];  /* The same in a printable sentence, with the cause. */
    bool own_expression;    /* Its owner's request is an expression. */
    bool own_retries;       /* It has retry_request_memory. */
    bool resizable;         /* Its RequestMemory is the expression of 50-slotmem-schedd.conf. */
    bool learnable;         /* That expression heeds what is learned, as the release's did not. */
    bool may_lower;         /* Nothing in its own policy would make a lowered run its last. */
    bool opted_out;         /* It has SlotmemLearn, and that is not true. */

    double peak_bytes;  /* slotmem's figure if `measured`, and otherwise HTCondor's own. */
    double bound_bytes; /* The most that the peak can have been. Unknown unless `measured`. */
    bool measured;
    bool starved, killed; /* In a slot as large as its latest, it stalled, or lost a process. */

    /* These tell of its hold or, once it is released, of its latest one. */
    double hold_code, hold_subcode;
    char hold_reason[256]; /* Printable. */
    double outgrown_bytes; /* If that was for memory: the larger of that run's use and its slot. */
    double lost_runs;      /* How many of its runs ended for want of memory. */
};

/* False for a job that runs on the access point or at another site. */
bool job_ad_takes_slot(const struct job_ad *job);

/* Returns false if memory has run out, which ends the reading. */
typedef bool job_ad_visitor(const struct job_ad *job, void *context);

/* Reads -json or -long output. Returns false, with the cause in `problem`, if it is cut short or
 * foreign. The jobs before that point have then been visited. */
bool job_ads_read(FILE *file, job_ad_visitor *visit, void *context, char problem[PROBLEM_SIZE]);

/* Runs condor_q or condor_history with these words, asks it for just the attributes that are
 * needed, and visits the jobs as they come. On failure, condor->problem says why. */
bool job_ads_query(struct condor *condor, const char *const *words, job_ad_visitor *visit,
                   void *context);
