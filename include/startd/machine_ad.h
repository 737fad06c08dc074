/* The attributes that every slot gets, as docs/values.md describes them, and when to print them. It
 * reads no file and no clock. */
#pragma once

#include "startd/facts.h"
#include "store/snapshot.h"

struct ad_text {
    char text[16384 + 2 * OOM_KILLS_TEXT_SIZE];
};

/* It starts as zeroes. */
struct machine_ad {
    struct ad_text latest;
    struct advert_pace pace, room_pace, guaranteed_pace, opportunistic_pace;
    double withheld_mib;
    bool refuses_large;
    bool rare_cleared; /* The startd has nothing left of loans, overcommit, kills or rules by size.
                        */
};

enum ad_audience { AD_FOR_NOBODY, AD_FOR_STARTD, AD_FOR_COLLECTOR };

/* Composes `latest` anew, and returns how far it must be sent. */
enum ad_audience machine_ad_update(struct machine_ad *ad, const struct facts *facts, double now);

/* What the cron job prints as it exits. Nothing can close the gate until the next one runs, so a
 * node that may refuse jobs takes none until that time of day. Every refusal but the admin's own
 * lapses then, in case slotmem has been removed. */
struct ad_text machine_ad_last(const struct facts *facts, double until);
