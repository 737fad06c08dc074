/* Each running job's memory by program. Jobs choose these names, and each name is a series that
 * some writers keep for ever, so the names are rationed. */
#pragma once

#include "account/ledger.h"

enum { MAX_PROGRAM_NAMES = 1024 };

#define REST_OF_PROGRAMS "rest"

/* Fills in `programs`, which sum to `used`. Returns -ENOMEM if all had to go under the rest. */
int programs_compute(struct ledger *ledger);
