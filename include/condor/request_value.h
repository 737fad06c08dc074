/* Works out what a RequestMemory expression came to when its job was submitted. `replay` has no
 * HTCondor to ask, and the ad of an ended job would give another answer. It serves reports alone:
 * nothing that changes a job may go by it. There is no I/O here. */
#pragma once

#include "base/common.h"

/* In MiB. It knows arithmetic, conditions, RequestCpus, and the attributes that a first run sets.
 * It is NaN if the value depends on anything else. */
double request_value_mib(const char *expression, double cores);
