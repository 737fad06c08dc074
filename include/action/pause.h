/* `slotmem pause`: a file in the state directory, so that it outlasts collectd and a reboot. */
#pragma once

#include <stdbool.h>

/* Seconds since 1970: 0 if there is no pause, infinite if it has no end or cannot be read. */
double pause_end(const char *dir);

bool pause_is_on(const char *dir);

/* Both log what goes wrong. */
bool pause_begin(const char *dir, double end);
bool pause_lift(const char *dir);
