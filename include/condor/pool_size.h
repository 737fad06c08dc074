/* The memory and cores of a pool's slots when nothing runs, to estimate what a request costs. */
#pragma once

#include "base/common.h"

struct slot_kind {
    bool partitionable;
    double mib, cores, count;
};

/* A zeroed one knows no slot. */
typedef VEC(struct slot_kind) pool_size;

/* Asks the collector. The pool stays empty if that gives no answer in a few seconds. */
void pool_size_read(pool_size *pool);

/* How many jobs run at once, if a partitionable slot cuts off `slot_mib` for each. NaN if the pool
 * or the request is unknown. */
double pool_size_jobs(const pool_size *pool, double request_mib, double slot_mib, double cores);
