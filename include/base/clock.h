#pragma once

/* Seconds since boot, the clock of process start times. It never steps. */
double clock_uptime(void);

/* Seconds since 1970, for people and for HTCondor's records. */
double clock_wall(void);

/* The CPU time that this thread has used. */
double clock_thread(void);

void clock_pause(double seconds);
