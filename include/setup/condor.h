/* HTCondor's files: the shipped drop-ins, in one file that is read last. */
#pragma once

#include "setup/plan.h"

void condor_plan(struct plan *plan);

/* The site's files, in the order in which they are read. NULL if HTCondor cannot say. */
char *condor_site_files(void);

/* Checks that HTCondor would heed each term, and read the same files of the site's as before. */
bool condor_check(struct plan *plan, const char *site_files_before);

/* A sentence on the site's own SLOTMEM_LEARN if that overrules `setup --learn`, or else "". */
struct formatted condor_overruled_learn(const struct choice *choice);
#define OVERRULED_LEARN_STEP "Delete that line, or give its value to `slotmem setup --learn`."

/* That is a problem if this very run names the mode, and otherwise only a note. */
bool condor_check_learn(struct plan *plan, bool names_mode);
