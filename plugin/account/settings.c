#include "account/settings.h"

const struct setting_info CONFIG_SETTINGS[SETTING_COUNT] = {
    [SETTING_RESERVE] = {"Reserve", UNIT_BYTES},
    [SETTING_MIN_RUN_TIME] = {"MinRunTime", UNIT_SECONDS},
    [SETTING_MIN_HEADROOM] = {"MinHeadroom", UNIT_BYTES},
    [SETTING_LEND_FACTOR] = {"LendFactor", UNIT_RATIO},
    [SETTING_WARM_UP_TIME] = {"WarmUpTime", UNIT_SECONDS},
    [SETTING_PROMOTE_DELAY] = {"PromoteDelay", UNIT_SECONDS},
};

enum config_setting setting_named(const char *word) {
    for (enum config_setting setting = SETTING_NONE + 1; setting < SETTING_COUNT; setting++)
        if (word[0] == '$' && strcasecmp(word + 1, CONFIG_SETTINGS[setting].name) == 0)
            return setting;
    return SETTING_NONE;
}

struct shown setting_argument(struct amount value) {
    struct shown out;
    TEXT_FORMAT(out.text, "%.15g%s", value.number * (value.is_share ? 100 : 1),
                value.is_share ? "%" : "");
    return out;
}
