/* Whether an action that is due may run now. Pure. */
#pragma once

#include "action/incident.h"

enum { MAX_DEEDS = 4096 };

/* An incident's first run that may have had an effect. Its repeats and retries are not deeds. */
struct deed {
    int action;
    struct identity who;
    double at;      /* Uptime, as the script ended. */
    double gone_at; /* The first sample without that run of the job, or 0. */
    bool dry;
};

typedef VEC(struct deed) deeds;

struct situation {
    const struct policy *policy;
    const struct view *view;
    const incidents *incidents;
    const deeds *deeds;
    bool paused;
    double now;
};

/* The same cause always has the same words, so that it is logged once. */
struct hold {
    enum { HOLD_NONE, HOLD_FOR_NOW, HOLD_EXEMPT } kind;
    char why[96];
};

struct hold guards_check(const struct situation *situation, const struct incident *incident,
                         bool undoing);

/* False if memory has run out. */
bool deeds_add(deeds *all, const struct policy *policy, const struct incident *incident,
               double now);

/* Notes which jobs have gone, and forgets what no guard needs any more. */
void deeds_age(deeds *all, const struct policy *policy, const struct view *view, double now);
