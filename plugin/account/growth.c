#include "account/growth.h"

enum { FEWEST_POINTS = 3 };

/* At short intervals, neighbouring samples show noise and no trend. */
static const double LEAST_SPACING_SECONDS = 0.45;

void growth_add(struct growth *growth, double seconds, double bytes) {
    if (isnan(bytes) ||
        (growth->count && seconds - growth->seconds[growth->count - 1] < LEAST_SPACING_SECONDS))
        return;
    if (growth->count == GROWTH_POINTS) {
        growth->count--;
        memmove(growth->seconds, growth->seconds + 1, growth->count * sizeof(double));
        memmove(growth->bytes, growth->bytes + 1, growth->count * sizeof(double));
    }
    growth->seconds[growth->count] = seconds;
    growth->bytes[growth->count++] = bytes;
}

/* The median of the steps' rates: one burst that levels off is no trend. */
static double bytes_per_second(const struct growth *growth) {
    double rates[GROWTH_POINTS] = {0};
    size_t count = growth->count - 1;
    for (size_t i = 0; i < count; i++) {
        double rate = (growth->bytes[i + 1] - growth->bytes[i]) /
                      (growth->seconds[i + 1] - growth->seconds[i]);
        size_t place = i;
        for (; place && rates[place - 1] > rate; place--)
            rates[place] = rates[place - 1];
        rates[place] = rate;
    }
    return rates[(count - 1) / 2];
}

double growth_forecast(const struct growth *growth, double room) {
    if (growth->count < FEWEST_POINTS || isnan(room))
        return NAN;
    double rate = bytes_per_second(growth);
    return rate > 0 ? fmin(at_least_zero(room) / rate, LONGEST_FORECAST_SECONDS)
                    : LONGEST_FORECAST_SECONDS;
}
