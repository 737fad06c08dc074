/* Opens incidents, runs their scripts, and remembers both across a restart. For one thread. */
#pragma once

#include "action/escalation.h"
#include "action/guards.h"
#include "action/script.h"

#include <stdatomic.h>

/* A word from the threshold plugin. It proves nothing: it says where to look, and at what bounds.
 */
struct tip {
    enum value value;
    char slot[NAME_SIZE];
    double measured_at; /* Uptime. */
    struct breach breach;
};

enum { MAX_TIPS = 1024 };

typedef VEC(struct tip) tips;

/* A series has one place in the queue, so that a storm takes no more. Past the limit, or with no
 * memory, a new series is dropped. */
void tips_add(tips *queue, const struct tip *tip);

struct engine {
    const struct policy *policy;
    double (*clock)(void); /* The uptime. */
    struct script_dirs dirs;
    char boot_id[40];
    incidents incidents;
    deeds deeds;
    cues cues;
    bool unsaved, save_failing, journal_failing;
    atomic_ullong outcomes[MAX_ACTIONS][COUNTED_OUTCOMES]; /* Any thread may read these. */
};

void engine_take_tip(struct engine *engine, const struct tip *tip, const struct view *view,
                     double now);

/* Returns true while a script runs. */
bool engine_turn(struct engine *engine, const struct view *view, double now);

/* Gives running scripts that long to end, then leaves them to their timeouts. */
void engine_stop(struct engine *engine, double seconds);

/* engine_state.c */
void engine_restore(struct engine *engine);
void engine_save(struct engine *engine);
