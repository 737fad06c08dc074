/* The daemon beside the schedd: when it looks, and in what order its parts act. */
#pragma once

#include <stdbool.h>

struct daemon_options {
    const char *run_dir, *state_dir; /* Where a pause would be. */
    bool follow;                     /* Without this, it ends once nothing is left to do. */
    bool only_restores;              /* It only takes back what the config no longer asks for. */
};

/* Returns the exit status. */
int daemon_run(struct daemon_options options);
