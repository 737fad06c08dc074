#include "loan/elastic.h"

#include "sizing/rule.h"

/* HTCondor rounds requests up to this. A smaller remainder would be offered and not be there. */
static const double REQUEST_STEP_MIB = 128;

double elastic_withheld_mib(double borrowed_bytes) {
    return ceil(borrowed_bytes / MIB / REQUEST_STEP_MIB) * REQUEST_STEP_MIB;
}

double elastic_peak_mib(const double values[VALUE_COUNT]) {
    return ceil(fmax(values[SLOT_PEAK], values[SLOT_USED] + values[SLOT_SWAP]) / MIB);
}

double elastic_next_request_mib(const double values[VALUE_COUNT]) {
    double peak = elastic_peak_mib(values);
    double allocated = ceil(values[SLOT_ALLOCATED] / MIB);
    return isnan(peak + allocated) ? NAN : sizing_after_stop_mib(fmax(peak, allocated));
}

bool elastic_hold_reason(const double values[VALUE_COUNT], bool node_is_short, char *out,
                         size_t size) {
    double peak = elastic_peak_mib(values);
    double allocated = ceil(values[SLOT_ALLOCATED] / MIB);
    return !isnan(peak + allocated) &&
           text_format(out, size,
                       "slotmem: the job used %.0f MiB of memory and was allocated %.0f MiB, and "
                       "%s. Ask for request_memory = %.0fM",
                       peak, allocated,
                       node_is_short ? "the node could lend it no more"
                                     : "the node's policy lets it borrow no more",
                       elastic_next_request_mib(values));
}
