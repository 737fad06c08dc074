/* `report` and `explain` on an access point, which read the schedd with the caller's own rights. */
#pragma once

#include "cli/filter.h"
#include "sizing/advice.h"

/* Whether the schedd is asked without --schedd: this machine runs one, and either it has no startd
 * or the caller is not root. */
bool schedd_is_default(void);

#define OPPORTUNISTIC_RUN                                                                          \
    "As opportunistic, in memory that other jobs leave idle, which let it start sooner. If they "  \
    "need "                                                                                        \
    "that, it goes back to the queue and starts afresh, guaranteed and at the same size. "         \
    "+SlotmemOpportunistic = false in its submit file rules that out."

/* Returns the exit status. Of a job that runs here, the node knows more. So unless the schedd
 * knows that the run is over, it calls `runs_here`, and on a yes only returns ASK_THE_NODE. */
enum { ASK_THE_NODE = -1 };
int explain_schedd(double cluster, double proc, bool (*runs_here)(void));
