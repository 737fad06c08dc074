/* How long a sample waits for its errands, and what becomes of those that never return. */
#include "base/clock.h"
#include "base/errand.h"
#include "sample/steps.h"

#include <math.h>

/* For one errand, and for all of them. */
static const double ERRAND_SECONDS = 0.1, SAMPLE_SECONDS = 0.3;
static const double PATIENT_ERRAND_SECONDS = 3, PATIENT_SAMPLE_SECONDS = 6;

void sampler_begin_waits(struct sampler *sampler) {
    sampler->patience = sampler->options.patient ? PATIENT_SAMPLE_SECONDS : SAMPLE_SECONDS;
    for (size_t i = 0; i < MOST_LEFT_BEHIND; i++)
        if (errand_result(sampler->left_behind[i], 0))
            errand_release(&sampler->left_behind[i]);
}

static double longest_wait(const struct sampler *sampler) {
    return sampler->options.patient ? PATIENT_ERRAND_SECONDS : ERRAND_SECONDS;
}

void *sampler_await(struct sampler *sampler, struct errand *errand) {
    double before = clock_uptime();
    void *result = errand_result(errand, fmin(longest_wait(sampler), sampler->patience));
    sampler->patience -= clock_uptime() - before;
    return result;
}

bool sampler_can_await(const struct sampler *sampler) {
    return sampler->patience >= longest_wait(sampler);
}

static size_t free_place(const struct sampler *sampler) {
    size_t place = 0;
    while (place < MOST_LEFT_BEHIND && sampler->left_behind[place])
        place++;
    return place;
}

bool sampler_can_leave_behind(const struct sampler *sampler) {
    return free_place(sampler) < MOST_LEFT_BEHIND;
}

void sampler_leave_behind(struct sampler *sampler, struct errand **errand) {
    if (errand_result(*errand, 0) || !sampler_can_leave_behind(sampler)) {
        errand_release(errand);
        return;
    }
    sampler->left_behind[free_place(sampler)] = *errand;
    *errand = NULL;
}
