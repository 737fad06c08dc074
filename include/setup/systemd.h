/* collectd's unit. */
#pragma once

#include "setup/plan.h"

bool systemd_runs(const struct plan *plan);
void systemd_plan(struct plan *plan);
bool systemd_restart_collectd(struct plan *plan);
