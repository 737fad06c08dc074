#include "base/clock.h"

#include <errno.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_uptime(void) {
    return read_clock(CLOCK_BOOTTIME);
}

double clock_wall(void) {
    return read_clock(CLOCK_REALTIME);
}

double clock_thread(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void clock_pause(double seconds) {
    time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)((seconds - (double)whole) * 1e9)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}
