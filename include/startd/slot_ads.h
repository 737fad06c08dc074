/* The attributes of running slots: their jobs' figures, and which jobs the startd is to hold. */
#pragma once

#include <jansson.h>

/* Prints the ads that have changed. With no snapshot, no slot has a job. */
void slot_ads_print(const json_t *snapshot);
