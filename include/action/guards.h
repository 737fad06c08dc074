/* Whether an action that is due may run now. There is no I/O here. */
#pragma once

#include "action/incident.h"

/* Returns true if a guard refuses the incident or puts it off, and then fills in `out`. The same
 * cause always has the same words, so that it is logged only once. */
bool guards_object(const struct situation *situation, const struct incident *incident,
                   struct decision *out);

/* Notes which jobs have gone, and forgets the counted runs that no guard needs any more. */
void guards_update(struct situation *situation);
