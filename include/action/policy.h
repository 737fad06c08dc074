/* What the admin has asked for: the <Action> blocks. */
#pragma once

#include "account/alert.h"

enum { MAX_ACTIONS = 16, MAX_ARGUMENTS = 16, MAX_PATTERNS = 32 };

/* A script and its arguments, which end with NULL. All are allocated. */
struct command {
    char *words[MAX_ARGUMENTS + 2];
};

/* Globs. */
struct patterns {
    char at[MAX_PATTERNS][96];
    size_t count;
};

struct exemptions {
    struct patterns owners, slots;
};

struct action {
    char name[NAME_SIZE];
    char alert[NAME_SIZE]; /* On: empty for an action that follows the threshold plugin. */
    int rule;              /* That alert's index. */
    enum value threshold;  /* OnThreshold, or VALUE_COUNT. */
    struct command exec, exec_on_clear;
    double timeout_seconds;
    char after[NAME_SIZE]; /* The action that this one follows, if any, */
    int leader;            /* and its index. */
    double after_seconds;
    double repeat_seconds, cooldown_seconds; /* 0 for none, */
    unsigned max_per_hour;                   /* here too. */
    bool one_at_a_time;
    struct exemptions exempt;
};

struct policy {
    struct action actions[MAX_ACTIONS];
    size_t count;
    bool dry_run, dry_run_set;
    unsigned max_per_hour; /* Of all actions together. */
    struct exemptions exempt;
    const struct alert_rules *rules;
};

/* The action's index, or -1. */
int policy_find(const struct policy *policy, const char *name);
void policy_free(struct policy *policy);

bool action_follows_threshold(const struct action *action);
bool action_is_for_jobs(const struct policy *policy, const struct action *action);
bool action_rests_on_forecast(const struct policy *policy, const struct action *action);

/* Whether root may run it. Otherwise `why` says what is wrong. */
bool script_is_safe(const char *path, char *why, size_t size);
