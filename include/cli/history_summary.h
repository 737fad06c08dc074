/* `slotmem history --summary`: totals by action and owner. Each job counts once for an action,
 * under the outcome that got furthest. A decision that is about no job counts each time. */
#pragma once

#include "cli/filter.h"

/* Takes an entry that the filter keeps. Returns false if memory has run out. */
bool history_summary_add(const json_t *entry, const struct filter *filter);

/* Adds the totals to the document, once all entries are taken. */
void history_summary_put(struct builder *out);

/* Returns false, and prints nothing, if the document has no totals. */
bool history_summary_print(const json_t *document);
