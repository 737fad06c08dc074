/* How each job ended, from HTCondor's history, and how long its record is kept. */
#pragma once

#include "account/ledger.h"
#include "condor/history.h"
#include "sample/pass.h"

/* How long a job's history is waited for. It is sure to come from a startd that has outlived the
 * starter, but a busy one can be far behind. */
enum { HISTORY_SECONDS = 10, BUSY_STARTD_SECONDS = 120 };

struct endings {
    struct history_cursor cursor, next; /* Before and after `entries`. */
    history_entries entries;            /* Read in this sample, and not yet taken. */
    bool said_unreadable;
};

/* The history is read before the processes and the kernel's log, so that those show the end of
 * every job that it tells of. It is taken after them. `file` may be empty. */
void endings_read_history(struct endings *endings, const char *file, const struct pass *pass);
void endings_take_history(struct endings *endings, bool has_history, const struct pass *pass,
                          struct ledger *ledger);

/* Drops the records that hold no memory and have nothing more to tell. */
void endings_forget(struct ledger *ledger);
