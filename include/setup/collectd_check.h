/* Has collectd itself read the site's config, with all its includes. No plugin but slotmem's is
 * started, so nothing is written or sent, and a collectd that runs is not disturbed. */
#pragma once

#include "setup/plan.h"

/* Before any file changes, tries the config with the policies that the plan would add. */
bool collectd_check_ahead(struct plan *plan);

/* Tries the config as it is now, which must include each policy's file. */
bool collectd_check(struct plan *plan);

/* If collectd also refuses the config as it is now, says so in the plan's problem. */
void collectd_check_old_config(struct plan *plan);
