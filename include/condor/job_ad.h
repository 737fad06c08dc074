/* A job as the schedd's queue or history has it. Its owner could have written all but its names. */
#pragma once

#include "condor/ad_stream.h"
#include "condor/client.h"
#include "condor/hold.h"
#include "condor/workflow.h"

#include <stdio.h>

enum job_status { STATUS_IDLE = 1, STATUS_RUNNING, STATUS_REMOVED, STATUS_COMPLETED, STATUS_HELD };

/* The reason of each release by slotmem starts with this and the run's number, which is how a
 * later reader of the ad knows that this run has been dealt with. */
#define RELEASED_RUN "slotmem: run "
#define RELEASED_FOR_NODE "was killed because its node ran out of memory"

/* While a job is lowered, its Requirements and its OnExitRemove end with this. */
#define UNLESS_IT_MUST_WAIT " && !SlotmemMustWait"

/* Where a figure for a job's request comes from. */
enum request_source { REQUEST_UNKNOWN, REQUEST_NUMBER, REQUEST_EVALUATED, REQUEST_SLOT };

/* Unknown numbers are NaN, and unknown texts empty. Times are in seconds since 1970. */
struct job_ad {
    double cluster, proc; /* These two are always known. */
    double status, universe;
    double cluster_jobs;   /* How many jobs were submitted in its cluster. */
    bool routed;           /* A job router manages it. */
    char owner[NAME_SIZE]; /* A label. */
    uint64_t owner_key;    /* A hash of the whole name, since labels can look alike. */
    uint64_t schedd_key;
    struct work work;
    double cores, input_bytes;

    double submitted, started, ended; /* It started its latest run then, and left the queue. */
    double first_started;
    double run_seconds;     /* Of its latest run that has ended. */
    double earlier_seconds; /* Of all its runs before that one. */
    double status_since;
    double starts, exit_code, exit_signal;
    double exits;        /* How often its program has ended by itself. Never unknown. */
    double success_code; /* The exit code that its owner takes for a success. */
    bool has_success_code;
    double runs;     /* How many have begun, though the program may not have. Never unknown. */
    bool has_shadow; /* Its latest run goes on, or is being wound up. */
    char last_slot[FULL_NAME_SIZE]; /* "slot1_2@host" of its latest run that has ended. A label. */

    double requested_bytes; /* What its owner asked for. Unknown if that is an expression. */
    double valued_bytes;    /* The same, or else an estimate of it. See job_ad_valued(). */
    enum request_source request_source; /* Of valued_bytes. */
    double current_bytes;   /* What it asks for now. Unknown if that is an expression. */
    double allocated_bytes; /* The slot of its latest run. */
    double learned_bytes;   /* The size that learning has set for it. */
    char learned_why[128];  /* The same in a printable sentence, with the cause. */
    bool resized;           /* slotmem has changed its request. */
    bool raised;            /* It has done so for what a run of this very job used. */
    bool lowered;           /* Learning has given it less than its owner asked for. */
    bool overruled;         /* Its request has been edited since learning set it. */
    bool transformed;       /* Its request is the expression of version 0.1's job transform. */
    bool own_expression;    /* Its owner's request is an expression. */
    bool own_retries;       /* It has retry_request_memory. */
    bool may_lower;         /* It is of a kind that could run twice, if its rules allow that. */
    bool guarded;           /* Its ad has all that sends a lowered run back to the queue. */
    bool fell_short;        /* A lowered run of it has ended badly. */
    uint32_t rules_key;     /* A hash of its periodic hold, release and removal. */
    double checked_key;     /* The same, and the site's, when it was lowered. */
    bool opted_out;         /* It has SlotmemLearn, and that is not true. */

    double peak_bytes;  /* slotmem's figure if `measured`, and otherwise HTCondor's own. */
    double bound_bytes; /* The most that the peak can have been. Unknown unless `measured`. */
    bool measured;
    bool starved, killed; /* In a slot as large as its latest, it stalled, or lost a process. */

    /* These tell of its hold or, once it is released, of its latest one. */
    double hold_code, hold_subcode;
    char hold_reason[512]; /* Printable. */
    struct hold hold;

    double holds, kills; /* HTCondor's counts of all its holds, and of those with code 34. */
    double lost_runs;    /* How many of its runs ended for want of memory. */
    double retries;      /* How many of those slotmem has raised its request for. */
    bool retried;        /* slotmem has set the request for the run after its latest. */
    bool owed;           /* It ran short when lowered, so its retry does not count. */
    bool gave_way;       /* Its node says that the kernel has killed an opportunistic run. */
    bool released;       /* slotmem has released it since its latest run. */
};

/* The job as a report takes it. A request that is an expression counts as its value at submission,
 * or else as the job's slot. Nothing that changes a job may call this. */
struct job_ad job_ad_valued(const struct job_ad *job);

/* False for a job that runs on the access point or at another site. */
bool job_ad_takes_slot(const struct job_ad *job);

/* Whether it ran to its end, with no signal and with the exit code of a success. */
bool job_ad_succeeded(const struct job_ad *job);

/* Whether it is held for something other than a person's command or its submission. */
bool job_ad_is_held_by_rule(const struct job_ad *job);

/* Whether it has not ended. */
bool job_ad_is_queued(const struct job_ad *job);

/* Takes in the node's word that it was the node that ran out. */
void job_ad_blame_node(struct job_ad *job);

/* Takes in the node's word on how far the job had come when the kernel killed it. */
void job_ad_take_peak(struct job_ad *job, double mib);

/* Gives an attribute's value, for which it may use `room`. */
typedef struct ad_value job_ad_source(enum job_attribute attribute, char room[AD_TEXT_SIZE],
                                      const void *context);

/* The source must know ClusterId and ProcId. */
void job_ad_decode(job_ad_source *source, const void *context, struct job_ad *out);

/* Returns false if memory has run out, which ends the reading. */
typedef bool job_ad_visitor(const struct job_ad *job, void *context);

/* Reads -json or -long output, or a site's export, which may have numbers, dates and expressions as
 * text. Returns false, with the cause in `problem`, if it is cut short or foreign. The jobs before
 * that point have then been visited. */
bool job_ads_read(FILE *file, job_ad_visitor *visit, void *context, char problem[PROBLEM_SIZE]);

/* Reads the schedd's history file, and passes over what is damaged or not yet whole. Returns the
 * number of damaged records, or a negative errno value. */
int job_ads_read_history(FILE *file, job_ad_visitor *visit, void *context);

/* Runs condor_q or condor_history with these words, asks it for just the attributes that are
 * needed, and visits the jobs as they come. On failure, condor->problem says why. */
bool job_ads_query(struct condor *condor, const char *const *words, job_ad_visitor *visit,
                   void *context);
