/* What the admin has asked for in the <Action> blocks. It lasts as long as collectd does. */
#pragma once

#include "account/alert.h"
#include "account/definitions.h"
#include "action/exempt.h"

/* The site may define half of MAX_ACTIONS, and the policies the other half. */
enum { MAX_ACTIONS = 32, MAX_ARGUMENTS = 16, MAX_CAUSES = 4, FAULT_SIZE = 400 };

/* What sets an action off. */
struct cause {
    char name[NAME_SIZE];          /* A name that On or OnThreshold gives. */
    const struct alert_rule *rule; /* The alert of On, or NULL. */
    int rule_index;
};

struct action {
    char name[NAME_SIZE];
    char policy[NAME_SIZE]; /* It is "" for the site's own. */
    char off[FAULT_SIZE];   /* Why it cannot work with the rest of the config, or "". */
    struct {
        struct cause at[MAX_CAUSES]; /* Only an action for the node can have several. */
        size_t count;
    } on;
    enum value threshold;          /* The value of OnThreshold, or VALUE_COUNT. */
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

/* An option that changes what happens to jobs, and so follows DryRun as an action does. */
struct acting_option {
    bool on;
    bool live; /* Its own <Plugin> block says DryRun false. */
};

struct policy {
    struct action at[MAX_ACTIONS];
    size_t count;
    definitions definitions;
    bool dry_run;             /* Actions are a dry run, unless they are `live`. */
    bool site_dry, site_live; /* Some block of the site's says DryRun true, or false. */
    bool site_says_for_all;   /* One of those has no action of its own. */
    struct acting_option refuse_jobs, lend, overcommit;
    unsigned max_per_hour; /* For all actions together. */
    struct exemptions exempt;
};

/* Returns NULL if no action has that name. */
static inline const struct action *policy_find(const struct policy *policy, const char *name) {
    return VEC_FIND(action, policy, strcasecmp(action->name, name) == 0);
}

static inline bool action_is_dry(const struct policy *policy, const struct action *action) {
    return policy->dry_run && !action->live;
}

static inline bool option_is_live(const struct policy *policy, struct acting_option option) {
    return option.on && (option.live || !policy->dry_run);
}

/* It is false for an action that is off because it has no alert that it could follow. */
static inline bool action_has_cause(const struct action *action) {
    return action->threshold != VALUE_COUNT || !VEC_FIND(cause, &action->on, !cause->rule);
}

static inline bool action_is_for_jobs(const struct action *action) {
    const struct alert_rule *rule = action->on.at[0].rule;
    return rule ? alert_is_for_jobs(rule) : value_is_of_slot(action->threshold);
}

/* Returns the index of the action's cause with that name, or -1. */
static inline int action_find_cause(const struct action *action, const char *name) {
    const struct cause *found = VEC_FIND(cause, &action->on, strcasecmp(cause->name, name) == 0);
    return found ? (int)(found - action->on.at) : -1;
}
