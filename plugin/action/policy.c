#include "action/policy.h"

#include "base/text.h"
#include "base/trust.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

int policy_find(const struct policy *policy, const char *name) {
    for (size_t i = 0; i < policy->count; i++)
        if (strcasecmp(policy->actions[i].name, name) == 0)
            return (int)i;
    return -1;
}

static void free_command(struct command *command) {
    for (char **word = command->words; *word; word++)
        free(*word);
    *command = (struct command){0};
}

void policy_free(struct policy *policy) {
    for (; policy->count; policy->count--) {
        free_command(&policy->actions[policy->count - 1].exec);
        free_command(&policy->actions[policy->count - 1].exec_on_clear);
    }
}

bool action_follows_threshold(const struct action *action) {
    return action->threshold != VALUE_COUNT;
}

bool action_is_for_jobs(const struct policy *policy, const struct action *action) {
    return action_follows_threshold(action) ? value_is_of_slot(action->threshold)
                                            : alert_is_for_jobs(&policy->rules->at[action->rule]);
}

bool action_rests_on_forecast(const struct policy *policy, const struct action *action) {
    return action_follows_threshold(action)
               ? action->threshold == SLOT_TO_LIMIT
               : alert_uses(&policy->rules->at[action->rule], SLOT_TO_LIMIT);
}

bool script_is_safe(const char *path, char *why, size_t size) {
    if (file_check_trusted(path, why, size) < 0)
        return false;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return true;
    text_format(why, size, "%s is not an executable file", path);
    return false;
}
