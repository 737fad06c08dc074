#include "account/growth.h"

enum { FEWEST_POINTS = 3 };

/* At short intervals, neighbouring samples show noise and no trend. */
static const double LEAST_SPACING_SECONDS = 0.45;

void growth_add(struct growth *growth, double seconds, double bytes) {
    if (isnan(bytes) || (growth->points && seconds - growth->seconds < LEAST_SPACING_SECONDS))
        return;
    if (growth->points)
        growth->rates[(growth->points - 1) % COUNT_OF(growth->rates)] =
            (bytes - growth->bytes) / (seconds - growth->seconds);
    growth->seconds = seconds;
    growth->bytes = bytes;
    growth->points++;
}

static int slowest_first(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

/* It goes by the median rate, since one burst that levels off is no trend. */
double growth_forecast(struct growth growth, double room) {
    if (growth.points < FEWEST_POINTS || isnan(room))
        return NAN;
    size_t count = (growth.points < GROWTH_POINTS ? growth.points : GROWTH_POINTS) - 1;
    qsort(growth.rates, count, sizeof(double), slowest_first);
    double rate = growth.rates[(count - 1) / 2];
    return rate > 0 ? fmin(at_least_zero(room) / rate, LONGEST_FORECAST_SECONDS)
                    : LONGEST_FORECAST_SECONDS;
}
