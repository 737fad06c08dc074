/* Jobs that slotmem leaves alone. ExemptOwner, ExemptSlot and `reap --spare` all match here. */
#pragma once

#include "account/subject.h"

/* These give a script the exemptions that hold for its action. */
#define EXEMPT_OWNERS_VARIABLE "SLOTMEM_EXEMPT_OWNERS"
#define EXEMPT_SLOTS_VARIABLE "SLOTMEM_EXEMPT_SLOTS"

enum { GLOBS_SIZE = 8192 };

/* Each is a list of globs with spaces between them. Letter case does not matter. */
struct exemptions {
    char owners[GLOBS_SIZE], slots[GLOBS_SIZE];
};

enum exemption { EXEMPT_NO, EXEMPT_MAYBE, EXEMPT_SLOT, EXEMPT_OWNER };

/* Adds one glob, or several. Returns false if they do not fit. */
bool globs_add(char globs[GLOBS_SIZE], const char *more);

/* The answer is EXEMPT_MAYBE if a glob could match a part of `who` that is not known. */
enum exemption exemption_of(const struct exemptions *exempt, const struct identity *who);
