/* What the admin has asked for in the <Action> blocks. It lasts as long as collectd does. */
#pragma once

#include "account/alert.h"
#include "action/exempt.h"

enum { MAX_ACTIONS = 16, MAX_ARGUMENTS = 16 };

struct action {
    char name[NAME_SIZE];
    char alert[NAME_SIZE];         /* The name that On or OnThreshold gives. */
    enum value threshold;          /* The value of OnThreshold, or VALUE_COUNT. */
    const struct alert_rule *rule; /* The alert of On, or NULL. */
    int rule_index;
    char *exec[MAX_ARGUMENTS + 2]; /* A script, its arguments, and NULL. */
    char *exec_on_clear[MAX_ARGUMENTS + 2];
    double timeout_seconds;
    char after[NAME_SIZE];
    const struct action *leader; /* The action that After names, or NULL. */
    double after_seconds;
    double repeat_seconds, cooldown_seconds; /* These and max_per_hour are 0 if not set. */
    unsigned max_per_hour;
    bool one_at_a_time;
    bool live;                /* Its own <Plugin> block says DryRun false. */
    struct exemptions exempt; /* Its own, and those of the whole policy. */
};

struct policy {
    struct action at[MAX_ACTIONS];
    size_t count;
    bool dry_run, live;   /* Some <Plugin> block says DryRun true; some block says false. */
    bool dry_run_for_all; /* A block with no action of its own has DryRun. */
    bool refuse_jobs, refuse_live; /* RefuseJobs is on; its block says DryRun false. */
    unsigned max_per_hour;         /* For all actions together. */
    struct exemptions exempt;
};

/* Returns NULL if no action has that name. */
static inline const struct action *policy_find(const struct policy *policy, const char *name) {
    return VEC_FIND(action, policy, strcasecmp(action->name, name) == 0);
}

static inline bool action_is_dry(const struct policy *policy, const struct action *action) {
    return policy->dry_run && !action->live;
}

static inline bool action_is_for_jobs(const struct action *action) {
    return action->rule ? alert_is_for_jobs(action->rule) : value_is_of_slot(action->threshold);
}

/* Whether the action's cause depends on that value. */
static inline bool action_uses(const struct action *action, enum value value) {
    return action->rule ? alert_uses(action->rule, value) : action->threshold == value;
}
