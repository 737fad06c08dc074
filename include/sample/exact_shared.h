/* Many processes on one shared mapping. To read them all takes long, and is out of date while they
 * still come. The one that maps most shows, in one short read, among how many its pages are shared.
 */
#pragma once

#include "sample/exact.h"

/* Needs the job's holdings. */
void exact_shared_measure(struct ration *ration, struct job *job, struct pass *pass,
                          const struct ledger *ledger);
