/* What the daemon says of itself, in a file in HTCondor's LOG directory that any user can read. */
#pragma once

#include "schedd/settings.h"

/* The daemon writes it this often, with the time at which it last had the whole queue. */
enum { PULSE_SECONDS = 5 };

enum pulse_state { PULSE_DEAD, PULSE_BEHIND, PULSE_PAUSED, PULSE_FOLLOWING };

struct pulse {
    enum pulse_state state;
    double age_seconds;
    char settings[256];         /* From settings_describe(). */
    char problem[PROBLEM_SIZE]; /* What keeps failing, or empty. */
};

void pulse_write(const struct schedd_settings *settings, double caught_up_uptime, bool paused,
                 const char *problem);
void pulse_remove(const struct schedd_settings *settings);
struct pulse pulse_read(const struct schedd_settings *settings);
