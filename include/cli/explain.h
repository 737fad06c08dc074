#pragma once

#include "cli/look.h"

/* Prints the document of `slotmem explain --json` for a person. */
void explain_print(const json_t *slot);

/* Returns the exit status. */
int explain_process(pid_t pid);
