/* What the daemon says of itself, in a file in HTCondor's LOG directory that any user can read. */
#pragma once

#include "schedd/settings.h"

/* The daemon writes it this often, with the time at which it last had the whole queue. */
enum { LIVENESS_SECONDS = 5 };

enum liveness_state { LIVENESS_DEAD, LIVENESS_BEHIND, LIVENESS_PAUSED, LIVENESS_FOLLOWING };

struct liveness {
    enum liveness_state state;
    double age_seconds;
    char settings[256];         /* From settings_describe(). */
    char problem[PROBLEM_SIZE]; /* What keeps failing, or empty. */
};

void liveness_write(const struct schedd_settings *settings, double caught_up_uptime, bool paused,
                    const char *problem);
void liveness_remove(const struct schedd_settings *settings);
struct liveness liveness_read(const struct schedd_settings *settings);
