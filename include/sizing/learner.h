/* Decides whether a group's next job gets another size than it asked for. The size itself is that
 * of sizing/rule.h, rounded up to a whole slot. Sizes are in MiB. */
#pragma once

#include "sizing/siblings.h"

enum learn_mode { LEARN_OFF, LEARN_UP, LEARN_BOTH };

/* Only the latest siblings count, and only for 30 days, since an owner's work changes. */
enum { LEARNER_WINDOW = 128, LEARNER_MAX_AGE_SECONDS = 30 * 24 * 3600 };

/* Set the request, and leave the rest zero. */
struct learner {
    double requested_mib;
    double fell_short_at; /* When a lowered run last ended badly. */
    size_t count;
    struct evidence {
        double time;
        struct sibling job;
    } latest[LEARNER_WINDOW];
};

struct learned_size {
    double request_mib; /* The owner's own if there is no cause to change it. */
    unsigned siblings, short_siblings;
    double peak_mib; /* If it is lowered, the peak that it allows for. */
};

/* Takes in what is known of a sibling at that time. The oldest must come first. */
void learner_add(struct learner *learner, const struct sibling *job, double time);

/* Of the job, only its submission and the size of its input matter. */
struct learned_size learner_size(const struct learner *learner, const struct sibling *job,
                                 enum learn_mode mode, double now);
