/* Alert rules, and when they rise and clear. */
#pragma once

#include "account/settings.h"
#include "account/subject.h"

enum { MAX_CONDITIONS = 8 };

struct condition {
    enum value value;
    bool above;
    struct amount bound;
    enum config_setting setting; /* The one that gives the bound, if any. */
};

struct alert_rule {
    char name[NAME_SIZE];
    struct condition at[MAX_CONDITIONS];
    size_t count;
    double for_seconds, clear_for_seconds;
};

struct alert_rules {
    struct alert_rule at[MAX_ALERTS];
    size_t count;
};

enum alert_change { ALERT_SAME, ALERT_RAISED, ALERT_CLEARED };

/* Returns the index of the rule with that name in any letter case, or -1. */
int alert_find(const struct alert_rules *rules, const char *name);

bool alert_is_for_jobs(const struct alert_rule *rule);
bool alert_uses(const struct alert_rule *rule, enum value value);

/* Whether the rule asks only for more room, so that it rises when all is well. */
bool alert_means_room(const struct alert_rule *rule);

/* Says whether all conditions hold. The answer is unknown if any of the rule's values is. */
enum truth alert_test(const struct alert_rule *rule, const double values[VALUE_COUNT]);

/* `elapsed` is the time since the previous step. An unknown stops the timer. */
enum alert_change alert_step(const struct alert_rule *rule, struct alert_timer *timer,
                             enum truth now, double elapsed);

/* Writes how each value compares with its bound, and for how long that has been so. */
void alert_explain(const struct alert_rule *rule, const struct alert_timer *timer,
                   const double values[VALUE_COUNT], char *out, size_t size);

/* Says why the rule can never fire for this job, or returns NULL. */
const char *alert_obstacle(const struct alert_rule *rule, const double values[VALUE_COUNT]);
