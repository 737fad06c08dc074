/* Finds the parts of a ClassAd expression in its text. */
#pragma once

#include "base/common.h"

struct term {
    const char *text;
    int length;
};

/* If the expression is "(OWN) && !NAME", this is OWN. Otherwise its text is NULL. */
struct term expression_before_not(const char *expression, const char *name);

/* Finds the terms that && joins, through any brackets, and returns how many there are. If there are
 * more than `most`, the last has all the rest of its bracket. */
size_t expression_terms(const char *expression, struct term *out, size_t most);
