#include "action/elastic.h"

static const double NEXT_RUN_FACTOR = 1.5;

/* HTCondor rounds requests up to this. A smaller remainder would be offered and not be there. */
static const double REQUEST_STEP_MIB = 128;

struct loan elastic_loan(const double values[VALUE_COUNT], double factor) {
    double limit = values[SLOT_LIMIT];
    double most = floor(factor * values[SLOT_ALLOCATED] / MIB) * MIB;
    double covered = floor((values[SLOT_USED] + values[NODE_HEADROOM]) / MIB) * MIB;
    if (isnan(most + covered))
        return (struct loan){LOAN_UNKNOWN, limit};
    if (isnan(limit) || limit >= most)
        return (struct loan){LOAN_NEEDLESS, limit};
    if (values[NODE_HEADROOM] <= 0 || covered <= limit)
        return (struct loan){LOAN_NO_HEADROOM, limit};
    return (struct loan){covered < most ? LOAN_PARTIAL : LOAN_FULL, fmin(covered, most)};
}

double elastic_withheld_mib(double borrowed_bytes) {
    return ceil(borrowed_bytes / MIB / REQUEST_STEP_MIB) * REQUEST_STEP_MIB;
}

double elastic_peak_mib(const double values[VALUE_COUNT]) {
    return ceil(fmax(values[SLOT_PEAK], values[SLOT_USED] + values[SLOT_SWAP]) / MIB);
}

bool elastic_hold_reason(const double values[VALUE_COUNT], char *out, size_t size) {
    double peak = elastic_peak_mib(values);
    double allocated = ceil(values[SLOT_ALLOCATED] / MIB);
    return !isnan(peak + allocated) &&
           text_format(out, size,
                       "slotmem: the job used %.0f MiB of memory and was allocated %.0f MiB, and "
                       "the node could lend it no more. Ask for request_memory = %.0fM",
                       peak, allocated, ceil(NEXT_RUN_FACTOR * fmax(peak, allocated)));
}
