/* The one definition of a fresh sample, for the actions, their scripts and the commands. */
#pragma once

#include "base/common.h"

/* All in seconds. A duration that is not known (NaN) counts as 0. */
struct sample_timing {
    double began_at; /* Uptime. */
    double interval;
    double took, previous_took; /* How long this sample and the one before it took. */
};

enum freshness {
    SAMPLE_FRESH,   /* The next sample is not due yet. Nothing acts on any other. */
    SAMPLE_LATE,    /* It may still be shown. */
    SAMPLE_STALLED, /* collectd has stopped sampling, or there is no sample. */
};

enum freshness sample_freshness(const struct sample_timing *timing, double now);

/* The time from one sample to the next: the interval, or more while samples are slower. */
double sample_period(const struct sample_timing *timing);

/* Whether samples keep taking so much longer than the interval that an admin should know. */
bool sampling_is_slow(const struct sample_timing *timing);
