/* Weighs a raise for a group against the reruns that it would save. Sizes are in MiB. */
#pragma once

#include "sizing/siblings.h"

/* A raise must pay for so many of the siblings that were submitted last, and for the last few of
 * them alone. Inputs are often sorted by size, so it wears off as soon as those few fit. */
enum { RAISE_WINDOW = 32, RAISE_LATEST = 3 };

struct raise_verdict {
    double mib;                        /* The request itself, if no raise pays. */
    unsigned siblings, short_siblings; /* Those that counted, and those that needed more. */
};

/* Reorders the siblings. */
struct raise_verdict raise_weigh(const struct sibling **jobs, size_t count, double requested_mib);
