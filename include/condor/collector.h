/* Questions to the collector, about a pool of any size. */
#pragma once

#include "condor/client.h"

/* Keeps a string in one cell of one line. unparse() lays a list out over several. */
#define ON_ONE_LINE(string) "replaceAll(\"[[:space:]]+\", " string ", \" \")"

/* Backfill slots offer memory a second time. */
#define COLLECTOR_OWN_SLOTS "SlotType =!= \"Dynamic\" && BackfillSlot =!= true"
#define COLLECTOR_KNOWS_NO_SLOT "it knows no slot"

/* Returns false if memory has run out. */
typedef bool collector_visitor(char **cells, void *context);

/* Visits each of COLLECTOR_OWN_SLOTS, with the values of the expressions, which NULL ends.
 * It fails, with the cause in condor->problem, unless there is a slot. */
bool collector_slots(struct condor *condor, const char *const *expressions,
                     collector_visitor *visit, void *context);
