/* Tells what `replay` and `report` have left out, and why. */
#pragma once

#include "cli/cli.h"
#include "condor/left_out.h"

/* Prints a line for each cause that has any, or nothing. */
void left_out_print(const struct left_out *left_out);

/* Adds "left_out", which has a count for every cause. */
void left_out_put(struct builder *out, const struct left_out *left_out);
