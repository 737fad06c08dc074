/* Questions to the collector, about a pool of any size. */
#pragma once

#include "condor/client.h"

/* Keeps a string in one cell of one line. unparse() lays a list out over several. */
#define ON_ONE_LINE(string) "replaceAll(\"[[:space:]]+\", " string ", \" \")"

/* Returns false if memory has run out. */
typedef bool collector_visitor(char **cells, void *context);

/* Visits each slot that is not a dynamic one, with the values of the expressions, which NULL ends.
 * Backfill slots are left out, since they offer memory a second time.
 * It fails, with the cause in condor->problem, unless there is a slot. */
bool collector_slots(struct condor *condor, const char *const *expressions,
                     collector_visitor *visit, void *context);
