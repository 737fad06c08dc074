/* The gate cannot close while the cron job is down. So it outlives the SIGHUP of a condor_reconfig,
 * unless the startd would now start another program, or start this one differently. */
#pragma once

#include <stdbool.h>

/* True after such a SIGHUP, or a SIGTERM. The first call takes over both signals. */
bool reconfig_must_end(void);
