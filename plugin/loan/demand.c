#include "loan/demand.h"

/* The kernel puts a task to sleep only once its cgroup is this far over memory.high. Up to there it
 * merely reclaims. */
static const double UNTHROTTLED_SHARE = 0.0125;

/* In a small slot, a job that forks and then grows needs this much room to be held back. */
static const double FAR_BYTES = 8 * MIB;

static const double JUDGING_SECONDS = 0.25, REST_SECONDS = 30;

/* A single charge can count as 17 hits. */
static const double MANY_HITS = 24;

static bool is_hampered(const struct demand *demand, const struct cgroup_limits *found,
                        double seconds) {
    double hits = found->hits - demand->since.hits;
    double refaulted = found->refaulted_bytes - demand->since.refaulted_bytes;
    /* A job that reads each file once loses nothing at memory.high. One that reads it again does,
     * and so does one that has no cache left to give. */
    return isfinite(found->high_bytes) && hits > 0 &&
           (refaulted > BATCH_BYTES * fmax(seconds, 1) ||
            (hits > MANY_HITS * fmax(seconds, 1) && demand->top_bytes + MIB > found->high_bytes));
}

/* A job that frees and refills the top of its heap is read now high and now low, yet stays put. */
static void follow_top(struct demand *demand, double limit_bytes, double now) {
    double bytes = demand->bytes;
    if (bytes < demand->top_bytes - limit_bytes / 8 || now - demand->top_at >= REST_SECONDS)
        demand->top_bytes = bytes;
    demand->top_bytes = fmax(demand->top_bytes, bytes);
    demand->since.top_bytes = fmin(demand->since.top_bytes, demand->top_bytes);
    if (bytes >= demand->top_bytes * 127 / 128)
        demand->top_at = now;
}

void demand_follow(struct demand *demand, const struct cgroup_limits *found, double now) {
    /* A job that may swap is swapped out at its limit, and never passes it. */
    double bytes = found->held_bytes + fmin(found->swap_bytes, found->max_bytes / 8);
    bool first = !demand->since.at;
    demand->rise_bytes = first ? 0 : bytes - demand->bytes;
    demand->bytes = bytes;
    demand->hampered = false;
    follow_top(demand, found->max_bytes, now);
    if (demand_rest_is_old(demand, now))
        demand->rest_bytes = fmin(demand->rest_bytes, demand->top_bytes);
    if (!first && now - demand->since.at < JUDGING_SECONDS)
        return;
    demand->growing = !first && demand->top_bytes > demand->since.top_bytes + BATCH_BYTES;
    /* A burst that sleeps at memory.high can look the same once, but grows before it does so again.
     * A job may also work in spells, so a quiet time in between changes nothing. */
    bool hampered =
        !first && !demand->growing && is_hampered(demand, found, now - demand->since.at);
    demand->hampered = hampered && demand->since.hampered;
    demand->since.hampered = !demand->growing && (hampered || demand->since.hampered);
    demand->since.at = now;
    demand->since.top_bytes = demand->top_bytes;
    demand->since.hits = found->hits;
    demand->since.refaulted_bytes = found->refaulted_bytes;
}

void demand_rest(struct demand *demand, double limit_bytes, double now) {
    demand->rest_bytes = demand->top_bytes < limit_bytes ? demand->top_bytes : demand->bytes;
    demand->rested_at = now;
    demand->hampered = demand->since.hampered = false;
}

/* With half of the way as the bound, a slow leak is looked at anew only a few times. */
bool demand_has_moved_on(const struct demand *demand, double limit_bytes) {
    double needed = fmin((limit_bytes - demand->rest_bytes) / 2, limit_bytes / 16);
    return demand->bytes > demand->rest_bytes + fmax(needed, 0);
}

bool demand_rest_is_old(const struct demand *demand, double now) {
    return now - demand->rested_at >= REST_SECONDS;
}

/* Each task takes a batch between two sleeps, so more of them need more room to wait in. */
double demand_last_moment(double limit_bytes, const struct cgroup_limits *found) {
    double for_tasks = (2 * fmax(found->tasks, 1) + 6) * BATCH_BYTES;
    return fmax(limit_bytes / 128, fmin(for_tasks, limit_bytes / 16));
}

static double whole_batches(double bytes) {
    return floor(bytes / BATCH_BYTES) * BATCH_BYTES;
}

/* The throttle begins only at the last moment, so a job that stops before that never sleeps. */
double demand_near_high(double limit_bytes, const struct cgroup_limits *found) {
    double last = limit_bytes - demand_last_moment(limit_bytes, found);
    return whole_batches(last / (1 + UNTHROTTLED_SHARE) + BATCH_BYTES);
}

double demand_far_high(double limit_bytes, const struct cgroup_limits *found) {
    return fmin(demand_near_high(limit_bytes, found),
                whole_batches(limit_bytes - fmin(FAR_BYTES, limit_bytes / 16)));
}
