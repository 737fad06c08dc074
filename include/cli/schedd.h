/* `report` and `explain` on an access point, which read the schedd with the caller's own rights. */
#pragma once

#include "cli/filter.h"
#include "sizing/advice.h"

/* Whether the schedd is asked without --schedd: this machine runs one, and either it has no startd
 * or the caller is not root. */
bool schedd_is_default(void);

/* Returns the exit status. Of a job that runs here, the node knows more. So unless the schedd
 * knows that the run is over, it calls `runs_here`, and on a yes only returns ASK_THE_NODE. */
enum { ASK_THE_NODE = -1 };
int explain_schedd(double cluster, double proc, bool (*runs_here)(void));
