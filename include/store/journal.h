/* Journals: one JSON object a line. At 4 MiB, NAME becomes NAME.1, so two files are the most. */
#pragma once

#include "store/json.h"

enum { JOURNAL_LIMIT = 4 << 20 };

/* Releases the entry. With `durable`, it is on the disk on return. Logs a failure once. */
int journal_append(const char *dir, const char *name, json_t *entry, bool durable, bool *failing);

typedef void journal_visitor(const json_t *entry, void *context);

/* Oldest first. Returns how many damaged lines were passed over, or a negative errno value. */
int journal_read(const char *dir, const char *name, journal_visitor *visit, void *context);
