#pragma once

#include "cli/look.h"

/* Prints the document of `slotmem fit --json` for a person. */
void fit_print(const json_t *answer);
