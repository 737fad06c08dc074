/* Changes to jobs. Those that are alike go to the schedd in one call, by their ids, which spares it
 * a walk over its queue. A job that has changed since its edit was decided is left out, and is
 * decided afresh. */
#pragma once

#include "schedd/resizer.h"

enum edit_kind {
    EDIT_SET,     /* The text is lines of "Name=value". */
    EDIT_FORWARD, /* The same, and the shadow of a running job is told too. */
    EDIT_RELEASE, /* The text is the reason. */
};

struct edit {
    struct job_id id;
    uint32_t revision;
    enum edit_kind kind;
    const char *action;
    bool together; /* One line in the journal serves an owner's jobs that are treated alike. */
    char *text;
    char *reason; /* For the journal. NULL or "" leaves no line. */
};

typedef VEC(struct edit) edit_list;

/* Takes over the texts. A NULL for `text` means that memory ran out, which counts as a failure. */
void edits_add(struct resizer *resizer, edit_list *edits, const struct queued *job,
               struct edit edit);

/* Carries them out or, in a dry run, only journals them. It empties the list. */
void edits_apply(struct resizer *resizer, edit_list *edits, bool dry_run);
