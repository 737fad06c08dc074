/* Weighs a raise for a group against the reruns that it would save. Sizes are in MiB. */
#pragma once

#include "sizing/siblings.h"

/* Only the siblings that were submitted last count, so a raise wears off once later ones fit. */
enum { RAISE_WINDOW = 8 };

struct raise_verdict {
    double mib;                        /* The request itself, if no raise pays. */
    unsigned siblings, short_siblings; /* Those that counted, and those that needed more. */
};

/* Reorders the siblings. */
struct raise_verdict raise_weigh(const struct sibling **jobs, size_t count, double requested_mib);
