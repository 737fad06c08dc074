#include "account/advert.h"

/* A fall is sent sooner than a rise, because a figure that is too high attracts jobs that then die,
 * while one that is too low only delays them. */
static const double FALL_SECONDS = 10, RISE_SECONDS = 30;
static const double LARGE_SLOTS = 256, FEW_SLOTS = 16;
static const double LARGE_RATIO = 0.2, LARGE_BYTES = 32 * MIB;

enum monitor advert_monitor(bool collectd_lives, double age, double interval, double stall_limit) {
    if (!collectd_lives || isnan(age) || isnan(interval))
        return MONITOR_STOPPED;
    /* A limit within one interval would call a healthy collectd stalled. */
    double limit = isnan(stall_limit) ? 3 * interval + 5 : fmax(stall_limit, 2 * interval + 1);
    return age > limit ? MONITOR_STALLED : MONITOR_MEASURING;
}

double advert_steady_mib(double bytes) {
    double mib = floor(bytes / MIB);
    double step = mib >= 128 ? exp2(floor(log2(mib)) - 6) : 1;
    return floor(mib / step) * step;
}

static bool far_apart(double low, double high) {
    return high - low >= fmax(LARGE_BYTES, LARGE_RATIO * high);
}

static bool is_due(struct advert_pace *pace, int state, double available_bytes, double haste,
                   double now) {
    double quiet = (now - pace->pushed_at) * haste;
    bool due = !pace->begun || state != pace->state ||
               (quiet >= FALL_SECONDS && far_apart(available_bytes, pace->highest)) ||
               (quiet >= RISE_SECONDS && far_apart(pace->lowest, available_bytes));
    if (due)
        *pace = (struct advert_pace){true, state, now, available_bytes, available_bytes};
    pace->lowest = fmin(pace->lowest, available_bytes);
    pace->highest = fmax(pace->highest, available_bytes);
    return due;
}

bool advert_is_due(struct advert_pace *pace, int state, double available_bytes, double now) {
    return is_due(pace, state, available_bytes, 1, now);
}

bool advert_offer_is_due(struct advert_pace *pace, int state, double offered_bytes, size_t slots,
                         double now) {
    return is_due(pace, state, offered_bytes, fmax(LARGE_SLOTS / fmax((double)slots, FEW_SLOTS), 1),
                  now);
}
