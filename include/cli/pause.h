/* What `pause` and `resume` share. */
#pragma once

#include "action/decision.h"
#include "cli/cli.h"

/* Prints the decision and notes it for `slotmem history`. Returns the command's exit status. */
int pause_announce(const char *action, const struct decision *decision);
