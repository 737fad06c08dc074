/* Runs an action's script in the background, with its facts in the environment. */
#pragma once

#include "action/incident.h"

/* By these exit statuses, from sysexits.h, a script says that it has done nothing. */
enum { SCRIPT_TRY_LATER = 75, SCRIPT_REFUSES = 77 };

/* With this line, a script that exits with 75 says that a try costs little. */
#define SCRIPT_RETRY_SOON "retry soon"

/* Returns NULL if it cannot be started. */
struct task *script_start(const struct incident *incident, const struct subject *subject,
                          const char *run_dir, const char *state_dir);

/* Returns false while the script runs. Otherwise it logs what the script printed. */
bool script_finish(struct task **script, double wait_seconds, struct decision *out);
