#include "condor/pool_size.h"

#include "condor/collector.h"

/* A report is worth having without this, so it does not wait long. */
static const double COLLECTOR_SECONDS = 5;

static bool add_slot(char **cells, void *context) {
    pool_size *pool = context;
    struct slot_kind slot = {text_equal(cells[0], "true"), ads_number(cells[1]),
                             ads_number(cells[2]), 0};
    if (isnan(slot.mib + slot.cores))
        return true;
    struct slot_kind *kind = VEC_FIND(each, pool,
                                      each->mib == slot.mib && each->cores == slot.cores &&
                                          each->partitionable == slot.partitionable)
                                 ?: VEC_ADD(pool, slot);
    if (kind)
        kind->count++;
    return kind;
}

void pool_size_read(pool_size *pool) {
    struct condor condor = condor_as_caller();
    condor.timeout_seconds = COLLECTOR_SECONDS;
    if (!collector_slots(&condor,
                         CONDOR_WORDS("PartitionableSlot", "TotalSlotMemory", "TotalSlotCpus"),
                         add_slot, pool))
        VEC_FREE(pool);
}

double pool_size_jobs(const pool_size *pool, double request_mib, double slot_mib, double cores) {
    if (!pool->count || !(request_mib > 0))
        return NAN;
    double jobs = 0;
    VEC_EACH (kind, pool) {
        double cut =
            kind->partitionable ? floor(fmin(kind->mib / slot_mib, kind->cores / cores)) : 0;
        jobs += kind->count * fmax(cut, request_mib <= kind->mib && cores <= kind->cores);
    }
    return jobs;
}
