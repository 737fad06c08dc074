/* What loans take off the startd's offer, and what to tell the owner of a job that is stopped. */
#pragma once

#include "account/values.h"

enum { HOLD_REASON_SIZE = 320 };

/* What to take off the node's offer, in MiB, for jobs that are this far over their allocations. */
double elastic_withheld_mib(double borrowed_bytes);

/* The most that the job is known to have held, swap included, in whole MiB. May be NaN. */
double elastic_peak_mib(const double values[VALUE_COUNT]);

/* The request for its next run, if it is stopped now. NaN if a figure is unknown. */
double elastic_next_request_mib(const double values[VALUE_COUNT]);

/* The hold reason, which condor/hold.c reads. False if a figure is unknown. */
bool elastic_hold_reason(const double values[VALUE_COUNT], bool node_is_short, char *out,
                         size_t size);
