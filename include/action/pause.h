/* `slotmem pause` must work on any disk. A pause is a file in the state directory, which outlasts
 * a reboot; failing that, a file in the run directory; and failing that, the sticky bit of either
 * directory, which takes neither space nor an inode, but cannot say when the pause ends. */
#pragma once

#include "base/common.h"

enum pause_kind { PAUSE_FAILED, PAUSE_STORED, PAUSE_UNTIL_REBOOT };

/* In seconds since 1970. It is 0 with no pause, and infinite if one has no end or is unreadable. */
double pause_end(const char *run_dir, const char *state_dir);

bool pause_is_on(const char *run_dir, const char *state_dir);

/* Both log what goes wrong. */
enum pause_kind pause_begin(const char *run_dir, const char *state_dir, double end);
bool pause_lift(const char *run_dir, const char *state_dir);
