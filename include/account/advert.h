/* Decides what the machine ad says of collectd, and when the collector must hear of a change. */
#pragma once

#include "base/common.h"

enum monitor { MONITOR_STOPPED, MONITOR_STALLED, MONITOR_MEASURING };

/* Judges the latest sample's `age` by --close-on-stall, whose "auto" is a NaN limit. This is for
 * the gate alone: whether a sample can be used is in account/fresh.h. */
enum monitor advert_monitor(bool collectd_lives, double age, double interval, double stall_limit);

/* Rounds down to whole MiB, by less than 1/64, so that a steady job's attributes stay the same. */
double advert_steady_mib(double bytes);

/* What the collector was last sent. It starts as zeroes. */
struct advert_pace {
    bool begun;
    int state;
    double pushed_at;
    double lowest, highest; /* A regular update since then may have carried either. */
};

/* Whether to update the collector now. Any change of `state` must arrive at once. */
bool advert_is_due(struct advert_pace *pace, int state, double available_bytes, double now);

/* The same for an offer beyond the RAM, which no job gets until the collector has it. An update
 * costs an ad for each slot, so a node that has fewer slots sends them more often. */
bool advert_offer_is_due(struct advert_pace *pace, int state, double offered_bytes, size_t slots,
                         double now);
