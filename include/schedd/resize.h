/* The part of a retry that takes more than a job's plain attributes. The daemon acts on the result,
 * and `explain` tells it. */
#pragma once

#include "schedd/batch.h"
#include "schedd/settings.h"

/* Every job of the batch must have RETRY_RESIZE as its plan. This fetches their ads, and gives each
 * its final retry. On failure, condor->problem says why. */
bool resize_decide(struct condor *condor, const struct schedd_settings *settings,
                   struct batch *batch, struct retry *retries);
