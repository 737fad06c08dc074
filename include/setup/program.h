/* Runs programs from root's PATH, in the root directory. Words such as NAME=VALUE may come first.
 */
#pragma once

#include "condor/client.h"
#include "setup/plan.h"

enum { PROGRAM_SECONDS = 180 };

struct child_result program_result(const char *const *words);

/* Returns what the program printed, for the caller to free, or NULL with the plan's problem set. */
char *program_output(struct plan *plan, const char *const *words);
bool program_succeeds(struct plan *plan, const char *const *words);
#define PROGRAM_RUN(plan, ...) program_succeeds(plan, CONDOR_WORDS(__VA_ARGS__))
