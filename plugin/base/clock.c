#include "base/clock.h"

#include <errno.h>

double clock_read(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_uptime(void) {
    return clock_read(CLOCK_BOOTTIME);
}

double clock_wall(void) {
    return clock_read(CLOCK_REALTIME);
}

struct timespec clock_timespec(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

void clock_pause(double seconds) {
    struct timespec left = clock_timespec(seconds);
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}
