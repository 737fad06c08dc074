/* Opens incidents, runs their scripts, and remembers both across a restart. One thread uses it. */
#pragma once

#include "action/decision.h"
#include "action/script_check.h"

#include <stdatomic.h>

/* A notification from the threshold plugin. It proves nothing, and only says which value to look
 * at and what its bounds are. */
struct threshold_report {
    enum value value;
    char slot[NAME_SIZE];
    double measured_at; /* Uptime. */
    struct breach breach;
};

enum { MAX_THRESHOLD_REPORTS = 1024 };

typedef VEC(struct threshold_report) threshold_reports;

/* A series has one place in the queue, so that a storm takes no more. Past the limit, or with no
 * memory, a new series is dropped. */
void threshold_reports_add(threshold_reports *queue, const struct threshold_report *report);

struct engine {
    struct situation situation; /* The caller sets its policy, and keeps its view up to date. */
    struct decision_journal journal;
    double (*clock)(void); /* It gives the uptime. */
    struct script_check scripts;
    double catch_up_at;
    char boot_id[40];
    bool unsaved, save_failing;
    /* Any thread may read these two. */
    atomic_bool stalled;
    atomic_ullong outcomes[MAX_ACTIONS][COUNTED_OUTCOMES];
};

void engine_take_report(struct engine *engine, const struct threshold_report *report);

/* Does all that is due. Returns true while a script runs. */
bool engine_turn(struct engine *engine);

/* Gives running scripts that long to end, then leaves them to their timeouts. */
void engine_stop(struct engine *engine, double seconds);

/* engine_state.c */
void engine_restore(struct engine *engine);
void engine_save(struct engine *engine);
