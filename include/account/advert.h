/* What the machine ad says of collectd, and when the collector must hear of a change. */
#pragma once

#include <stdbool.h>

enum monitor { MONITOR_STOPPED, MONITOR_STALLED, MONITOR_MEASURING };

/* `age` is that of the latest sample. A NaN limit stands for three intervals and five seconds. */
enum monitor advert_monitor(bool collectd_lives, double age, double interval, double stall_limit);

/* Whole MiB, rounded down by less than 1/64, so that a steady job's attributes stay the same. */
double advert_steady_mib(double bytes);

/* Zeroed at first. */
struct advert_pace {
    bool begun;
    int standing;
    double pushed_at;
    double lowest, highest; /* Since then. A regular update may have carried either. */
};

/* Whether to update the collector now. `standing` stands for all that must arrive at once. */
bool advert_is_news(struct advert_pace *pace, int standing, double available_bytes, double now);
