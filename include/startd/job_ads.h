/* Hands each running job's figures to its starter, which passes them on to the job's ad. */
#pragma once

#include "store/json.h"

/* It never waits for a starter, so call it again and again. The snapshot may be NULL. */
void job_ads_update(const json_t *snapshot, struct timespec written);
