/* The names of settings, in HTCondor's config text. The parsers cut the text up, and point into it.
 */
#pragma once

#include "base/common.h"

enum { MAX_KNOBS = 64 };

struct knob {
    const char *name;
    bool conditional; /* The drop-in extends it only where the site has set it. */
};

struct knobs {
    struct knob at[MAX_KNOBS];
    size_t count;
};

/* HTCondor's own settings among those in slotmem's drop-in, each once. */
void knobs_parse_drop_in(char *text, struct knobs *out);

/* The knob that a name like SLOT_TYPE_2_START stands in for, or NULL. */
const struct knob *knobs_find_for_slot_type(const struct knobs *knobs, const char *name);
