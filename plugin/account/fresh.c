#include "account/fresh.h"

/* The margin includes the second by which snapshot.json may lag behind the sample. */
static const double MARGIN_SECONDS = 3, SLOW_SECONDS = 2;

/* However slow samples get, no more than this is allowed for, so that old facts stay stale. */
static const double MAX_SAMPLE_SECONDS = 60;

static double allowed_for(double took) {
    return fmin(fmax(took, 0), MAX_SAMPLE_SECONDS);
}

/* One slow sample may have hung on old facts, and a quick one follows it at once. So only two
 * slow samples in a row show that nothing newer can be had. */
static double usual_duration(const struct sample_timing *timing) {
    return fmin(allowed_for(timing->took), allowed_for(timing->previous_took));
}

/* A sample's age when the next one should have ended. */
static double next_due(double interval, double took) {
    return fmax(interval, took) + took + MARGIN_SECONDS;
}

enum freshness sample_freshness(const struct sample_timing *timing, double now) {
    double age = now - timing->began_at;
    double interval = timing->interval;
    if (!(age <= next_due(interval, allowed_for(timing->took)) + 2 * interval + SLOW_SECONDS))
        return SAMPLE_STALLED;
    return age <= next_due(interval, usual_duration(timing)) ? SAMPLE_FRESH : SAMPLE_LATE;
}

double sample_period(const struct sample_timing *timing) {
    return fmax(timing->interval, usual_duration(timing));
}

bool sampling_is_slow(const struct sample_timing *timing) {
    return fmin(timing->took, fmax(timing->previous_took, 0)) > timing->interval + SLOW_SECONDS;
}
