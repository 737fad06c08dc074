/* What the daemon will do with a held job, worked out with the caller's rights for `explain`. */
#pragma once

#include "schedd/settings.h"

/* It takes the daemon's own steps, retry_plan() and resize_decide(), and changes nothing. */
struct retry retry_foresee(const struct job_ad *job, const struct schedd_settings *settings);
