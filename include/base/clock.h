#pragma once

#include <time.h>

double clock_read(clockid_t clock);

/* Seconds since boot, the clock of process start times. It never steps. */
double clock_uptime(void);

/* Seconds since 1970, for people and for HTCondor's records. */
double clock_wall(void);

struct timespec clock_timespec(double seconds);
void clock_pause(double seconds);
