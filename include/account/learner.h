/* Chooses the request for a group's next job, from what its siblings needed. Sizes are in MiB. */
#pragma once

#include "account/siblings.h"

enum learn_mode { LEARN_OFF, LEARN_UP, LEARN_BOTH };

/* Only the latest siblings count, and only for a week, so nothing is held against a group for ever.
 */
enum { LEARNER_WINDOW = 128, LEARNER_MAX_AGE_SECONDS = 7 * 24 * 3600 };

/* Set the request, and leave the rest zero. */
struct learner {
    double requested_mib;
    size_t count;
    struct evidence {
        double time;
        double needed_mib; /* What would have been enough, if the request was not; else 0. */
        double bound_mib;  /* The most that it is thought to have used. */
        bool proven;       /* It succeeded, and slotmem measured it. */
    } latest[LEARNER_WINDOW];
};

struct learned_size {
    double request_mib; /* The owner's own if there is no cause to change it. */
    unsigned siblings, short_siblings;
    double peak_mib; /* If it is lowered, the peak that it allows for. */
};

/* Takes in what is known of a sibling at that time. The oldest must come first. */
void learner_add(struct learner *learner, const struct sibling *job, double time);

struct learned_size learner_size(const struct learner *learner, enum learn_mode mode, double now);

/* The size of the slot that HTCondor makes for a request, unless the site rounds otherwise. */
double learner_slot_mib(double request_mib);
