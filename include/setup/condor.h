/* HTCondor's files: the shipped drop-ins, in one file that is read last. */
#pragma once

#include "setup/plan.h"

void condor_plan(struct plan *plan);

/* The site's files, in the order in which they are read. NULL if HTCondor cannot say. */
char *condor_site_files(void);

/* Checks that HTCondor would heed each term, and read the same files of the site's as before. */
bool condor_check(struct plan *plan, const char *site_files_before);
