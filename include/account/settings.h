/* The settings of <Plugin slotmem> that a bound or a script's argument can name, as "$Reserve". */
#pragma once

#include "base/common.h"

enum config_setting {
    SETTING_NONE,
    SETTING_RESERVE,
    SETTING_MIN_RUN_TIME,
    SETTING_MIN_HEADROOM,
    SETTING_LEND_FACTOR,
    SETTING_WARM_UP_TIME,
    SETTING_PROMOTE_DELAY,
    SETTING_COUNT,
};

/* The negotiator takes a minute to come round by default, and a busy one takes longer. */
enum { DEFAULT_WARM_UP_SECONDS = 60, DEFAULT_PROMOTE_SECONDS = 180 };

struct setting_info {
    const char *name;
    enum unit unit;
};

extern const struct setting_info CONFIG_SETTINGS[SETTING_COUNT];

/* Returns the setting that a word such as "$LendFactor" names in any letter case, if any. */
enum config_setting setting_named(const char *word);

/* Writes the value as a command takes it: "2", "600", "209715200" or "10%". */
struct shown setting_argument(struct amount value);
