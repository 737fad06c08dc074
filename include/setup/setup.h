/* `slotmem setup`. It plans every change first, so that it can print them, make them, or take them
 * back. Paths are as the node sees them, without --root. */
#pragma once

#include "cli/cli.h"

#define SETUP_RECORD "/etc/slotmem/setup.json"
#define SETUP_MARK "# Written by `slotmem setup`"
#define SETUP_HEADER SETUP_MARK ", which replaces any change. `slotmem setup --undo` removes it.\n"

/* Where two policies define an alert of one name, the earlier one's holds. */
enum { STRICT, ELASTIC, SELF_HEALING, WATCH_ONLY, NODE_POLICIES, LEARN = NODE_POLICIES, POLICIES };
extern const char *const POLICY_NAMES[POLICIES + 1];

struct change {
    enum { CHANGE_WRITE, CHANGE_REMOVE, CHANGE_SET_ASIDE, CHANGE_PUT_BACK } kind;
    char path[DIR_SIZE];
    char *text, *old_text; /* Each is NULL where there is no file. */
};

extern struct setup {
    const char *root;
    enum policy_state { POLICY_OFF, POLICY_DRY_RUN, POLICY_LIVE } policy[POLICIES];
    bool execute, submit; /* The machine runs a startd; a schedd. */
    json_t *before;       /* The record of the last run, or NULL. */
    json_t *after;        /* The record of this one. */
    VEC(struct change) changes;
    char notes[4096];   /* Lines that tell the admin what is left to the site's own files. */
    char problem[1024]; /* If it is not empty, the plan must not be carried out. */
} setup;

/* Keeps the first problem, and returns false. */
bool setup_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define setup_note(...) TEXT_APPEND(setup.notes, __VA_ARGS__)

/* setup_plan.c. The first reads the policies and roles that the last run has recorded. */
bool setup_load(const char *root);
bool setup_plan(void);
bool setup_has_node_policy(void);

/* How the daemon beside this machine's schedd resizes held jobs, which both policies ask for. */
enum policy_state setup_resizing(void);

/* setup_files.c. The texts are for the caller to free. A missing file gives NULL, and one that
 * cannot be read is a problem too. */
char *setup_read(const char *path);
char *setup_read_shipped(const char *name);
bool setup_exists(const char *path);
bool setup_is_ours(const char *path);

/* Whether the text is that of a shipped file, now or as released, but for comments and DryRun. */
bool setup_is_copy(const char *text, const char *shipped_name);

/* These add to the plan. A file that is written already as wanted makes no change. */
void setup_want(const char *path, const char *text);
void setup_set_aside(const char *path);
void setup_plan_removals(void);
void setup_plan_record(void);

bool setup_changes_match(const char *part_of_path);
void setup_print_changes(bool done);
bool setup_apply(void); /* If it fails, it has taken everything back. */
void setup_take_back(void);

/* setup_condor.c */
void setup_plan_condor(void);
char *setup_condor_sources(void); /* The site's files, in the order in which they are read. */
bool setup_check_condor(const char *sources_before);

/* setup_collectd.c */
const char *setup_collectd_dir(void);
const char *setup_collectd_file(void);
void setup_plan_collectd(void);
bool setup_check_collectd(void);

/* setup_services.c */
void setup_plan_systemd(void);
bool setup_has_systemd(void);
bool setup_restart_collectd(void);
bool setup_reconfigure_condor(void);
bool setup_give_requests_back(void);
bool setup_stop_lending(void);
bool setup_check_no_loans(void);
bool setup_reopen_node(void);

/* Runs a program from root's PATH, and returns what it printed if it succeeded. Otherwise it
 * returns NULL, with the problem set. Words such as NAME=VALUE may come first. */
char *setup_run(const char *const *words);
#define SETUP_RUN(...) setup_run(CONDOR_WORDS(__VA_ARGS__))
