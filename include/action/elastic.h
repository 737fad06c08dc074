/* How much to lend to a job, and what to tell the owner of one that is stopped. No I/O. */
#pragma once

#include "account/slot_groups.h"
#include "account/values.h"

enum loan_kind {
    LOAN_UNKNOWN,     /* The job's size or the node's headroom is unknown. */
    LOAN_NO_HEADROOM, /* There is nothing to lend, so the limit stays. */
    LOAN_PARTIAL,     /* The headroom covers only a part of the loan. */
    LOAN_FULL,
    LOAN_NEEDLESS, /* There is no limit, or it is high enough already. */
};

struct loan {
    enum loan_kind kind;
    double limit_bytes; /* Never below the present one. */
};

/* `values` are a job's, with the node's. The limit goes up to `factor` times the allocation. */
struct loan elastic_loan(const double values[VALUE_COUNT], double factor);

/* What to take off the node's offer, in MiB, for jobs that are this far over their allocations. */
double elastic_withheld_mib(double borrowed_bytes);

/* The most that the job is known to have held, swap included, in whole MiB. May be NaN. */
double elastic_peak_mib(const double values[VALUE_COUNT]);

/* The hold reason, which 50-slotmem-schedd.conf reads. False if a figure is unknown. */
bool elastic_hold_reason(const double values[VALUE_COUNT], char *out, size_t size);
