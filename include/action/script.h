/* Running an action's script, in the background, with its facts in the environment. */
#pragma once

#include "action/incident.h"

/* Exit statuses, from sysexits.h, by which a script says that it has done nothing. */
enum { SCRIPT_TRY_LATER = 75, SCRIPT_REFUSES = 77 };

struct script_verdict {
    enum outcome outcome;
    char detail[160];    /* Printable, */
    char last_line[256]; /* as is the last that it printed. */
};

struct script_dirs {
    const char *run, *state;
};

/* NULL if it cannot be started. */
struct task *script_start(const struct incident *incident, const struct policy *policy,
                          const struct subject *subject, struct script_dirs dirs);

/* False while it runs. Logs what it printed. */
bool script_finish(struct task **script, double wait_seconds, struct script_verdict *out);
