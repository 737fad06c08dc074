/* A journal has one JSON object on each line. At 4 MiB, NAME replaces NAME.1 and starts anew. */
#pragma once

#include "store/json.h"

enum { JOURNAL_LIMIT = 4 << 20 };

/* Releases the entry. With `durable`, it is on the disk on return. Logs a failure once. */
int journal_append(const char *dir, const char *name, json_t *entry, bool durable, bool *failing);

/* Appends one directory's journal to the other's, and removes it. A failure changes nothing. */
void journal_move(const char *from, const char *to, const char *name);

bool journal_same_dir(const char *a, const char *b);

/* Says why nothing can be stored in the directory now, or returns NULL. It changes nothing. */
const char *journal_obstacle(const char *dir);

typedef void journal_visitor(const json_t *entry, void *context);

/* Visits the oldest first. Returns how many lines were damaged, or a negative errno value. */
int journal_read(const char *dir, const char *name, journal_visitor *visit, void *context);
