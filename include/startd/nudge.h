/* HTCondor 23.9 answers a cron job's `update:true` with the daemon's ad alone, so a reopened node
 * would look closed for minutes. The program given with --nudge has the slots' ads sent. */
#pragma once

#include <stdbool.h>

/* Runs the program in the background if an update is due, or has come due during its last run. */
void nudge_turn(const char *program, bool due);
