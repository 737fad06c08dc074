/* collectd's files: one for each policy, as it is shipped but for DryRun. */
#pragma once

#include "setup/plan.h"

const char *collectd_dir(const struct plan *plan);
const char *collectd_main_file(const struct plan *plan);
struct formatted collectd_policy_file(const struct plan *plan, int policy);

void collectd_plan(struct plan *plan);

/* The site's file with a line that the regular expression matches, or "". It looks only in the
 * main file and in collectd's directory, and so is for messages alone. */
struct formatted collectd_find_line(struct plan *plan, const char *line);

/* ", in FILE" for the site's own "alert", "action" or "setting" of that name, or "". */
struct formatted collectd_place_of(struct plan *plan, const char *kind, const char *name);
