/* How fast a job grows, from its latest samples. */
#pragma once

#include "base/common.h"

enum { GROWTH_POINTS = 6, LONGEST_FORECAST_SECONDS = 86400 };

struct growth {
    double seconds, bytes;           /* The latest point. */
    double rates[GROWTH_POINTS - 1]; /* The rates between the latest points, in a ring. */
    size_t points;
};

void growth_add(struct growth *growth, double seconds, double bytes);

/* Seconds until `room` bytes are taken, one day at most. NaN before the third point. */
double growth_forecast(struct growth growth, double room);
