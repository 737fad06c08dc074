/* The changes that `slotmem setup` would make to files. All are planned first, so that they can be
 * printed, made or taken back. Paths are as the node sees them, without --root. */
#pragma once

#include "base/system.h"
#include "condor/names.h"
#include "setup/choice.h"
#include "store/json.h"

#define SETUP_SIGNATURE "# Written by `slotmem setup`"
#define SETUP_HEADER                                                                               \
    SETUP_SIGNATURE ", which replaces any change. `slotmem setup --undo` removes it.\n"

struct change {
    char path[DIR_SIZE];
    char *text, *old_text; /* Each is NULL where there is no file. */
};

/* A shipped file that the admin has copied by hand. setup never touches one. */
struct copy {
    char path[DIR_SIZE];
    const char *harm, *step;
};

struct plan {
    const char *root;
    struct choice choice;
    json_t *before;             /* The record of the last run, or NULL. */
    json_t *after;              /* The record of this one. */
    struct change record;       /* Both records as text. */
    VEC(struct change) changes; /* Those to all other files, in the order in which they are made. */
    VEC(struct copy) copies;
    char terms_path[DIR_SIZE]; /* The file that has the terms for HTCondor. */
    char reopened[256]; /* Lines on a drain or a gate that was ended, which is never taken back. */
    char notes[8192];   /* Lines for the admin. */
    char problem[2048]; /* If it is not empty, the plan must not be carried out. */
};

#define PLAN_PATH(plan, path) FORMAT("%s%s", (plan)->root, path)
#define plan_note(plan, ...) TEXT_APPEND((plan)->notes, __VA_ARGS__)

/* Keeps the first problem, and returns false. */
bool plan_fail(struct plan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The texts are for the caller to free. A missing file gives NULL, and is a problem only if it is
 * a shipped one. A file that cannot be read is always a problem. */
char *plan_read(struct plan *plan, const char *path);
char *plan_read_shipped(struct plan *plan, const char *name);
bool plan_exists(const struct plan *plan, const char *path);
bool plan_is_ours(const struct plan *plan, const char *path);

/* Looks through the files that a glob matches, but for setup's own, for a line that the extended
 * regular expression matches in any case. The first gives the first such file, or "". */
struct formatted plan_find_site_file(struct plan *plan, const char *files, const char *line);
void plan_find_copies(struct plan *plan, const char *files, const char *line, const char *harm,
                      const char *step);

/* Whether the change leaves its file as it is. */
bool change_is_idle(const struct change *change);

/* The file shall have this text, or be gone if that is NULL. If it is so, this adds no change. */
void plan_change(struct plan *plan, const char *path, const char *text);

/* The same for a file that the new record lists, so that a later run removes it. */
void plan_want(struct plan *plan, const char *path, const char *text);

/* Lists in the new record the directories that must be made for this file. */
void plan_dirs(struct plan *plan, const char *path);
