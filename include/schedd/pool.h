/* What the collector knows of the pool's slots, as far as a job's size depends on it. Answers are
 * kept for a short while, since many jobs ask alike. On failure, condor->problem says why. */
#pragma once

#include "condor/whole_ad.h"

/* The most that any one slot could give a job if it were empty; 0 if there is no slot. NaN on
 * failure. */
double pool_largest_slot_mib(struct condor *condor);

/* POOL_EVERY_SLOT also asks that each slot which could run it now still could. */
enum pool_test { POOL_IGNORED, POOL_SOME_SLOT, POOL_EVERY_SLOT };

/* Whether the pool, if it were empty, could run the job at that size: 1, 0, or -1 on failure. The
 * job's requirements and the slots' START count, unless no slot meets them even at `present_mib`.
 */
int pool_could_run(struct condor *condor, const struct whole_ad *ad, enum pool_test test,
                   double present_mib, double mib);

/* Whether some slot would take the job at the smaller size, and some at its present size when its
 * ad reads as `again`. The answer and the terms that count are as above. */
int pool_could_run_twice(struct condor *condor, const struct whole_ad *first,
                         const struct whole_ad *again, double present_mib, double mib);

/* The address of the startd with this slot, if slotmem runs there. NULL otherwise. */
const char *pool_address_of(struct condor *condor, const char *slot_name);
