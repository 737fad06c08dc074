/* What HTCondor's config on an access point says about resizing. See docs/access-point.md. */
#pragma once

#include "sizing/learner.h"
#include "sizing/retry.h"

/* The master knows the daemon by this name. */
#define DAEMON_NAME "SLOTMEM_RESIZER"

extern const char *const LEARN_MODE_NAMES[LEARN_BOTH + 1];

struct submit_rule {
    char name[64];
    char *expression; /* Whether a job's ad meets it. */
    bool names_request;
};

/* A zeroed one can be freed. */
struct schedd_settings {
    bool installed;     /* 50-slotmem-schedd.conf is in force. */
    bool old_transform; /* So is that of version 0.1, with its job transform. */
    bool dry_run, learn_dry_run;
    enum learn_mode learn;
    struct retry_rules rules;

    bool request_protected;               /* The site lets no owner edit RequestMemory. */
    VEC(struct submit_rule) requirements; /* Each SUBMIT_REQUIREMENT that is no warning. */
    char *transforms; /* The names of the job transforms that name RequestMemory, or NULL. */
    /* Whether the job's or the site's periodic release applies, and so on. A vacate is a hold. */
    char *release_rule, *hold_rule, *remove_rule;
    bool flocks;

    char queue_log[DIR_SIZE], history[DIR_SIZE], log_dir[DIR_SIZE];
    char condor_ids[64], user_maps[512];
};

/* Parses the output of `condor_config_val -dump -expand`. The rules' numbers are left to
 * settings_read(). Returns false, with the cause in `problem`, if a setting makes no sense. */
bool settings_parse(const char *dump, struct schedd_settings *out, char problem[PROBLEM_SIZE]);

/* Reads the files as the schedd would. On failure, condor->problem says why, and *out still has
 * the paths, if they could be read. */
bool settings_read(struct condor *condor, struct schedd_settings *out);

void settings_free(struct schedd_settings *settings);

/* One sentence about what is in force. */
struct formatted settings_describe(const struct schedd_settings *settings);
