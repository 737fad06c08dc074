/* After: which decisions the actions that follow them may go by. Pure. */
#pragma once

#include "action/incident.h"

/* The first decision in the latest incident of an action that another follows. */
struct cue {
    int action;
    struct identity who;
    double at, open_until; /* Uptime. The latter: when that incident was last seen open. */
    bool dry;
};

typedef VEC(struct cue) cues;

/* Takes in new decisions, forgets jobs that have gone, and sets each follower's `cued_at`. */
void escalation_update(cues *all, incidents *open, const struct policy *policy,
                       const struct view *view, double now);
