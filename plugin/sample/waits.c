/* How long a sample waits for its tasks, and what becomes of those that never return. */
#include "base/clock.h"
#include "base/task.h"
#include "sample/steps.h"

#include <math.h>

/* For one task, and for all of them. */
static const double TASK_SECONDS = 0.1, SAMPLE_SECONDS = 0.3;
static const double PATIENT_TASK_SECONDS = 3, PATIENT_SAMPLE_SECONDS = 6;

void sampler_begin_waits(struct sampler *sampler) {
    sampler->patience = sampler->options.patient ? PATIENT_SAMPLE_SECONDS : SAMPLE_SECONDS;
    for (size_t i = 0; i < MAX_LEFT_BEHIND; i++)
        if (task_result(sampler->left_behind[i], 0))
            task_release(&sampler->left_behind[i]);
}

static double longest_wait(const struct sampler *sampler) {
    return sampler->options.patient ? PATIENT_TASK_SECONDS : TASK_SECONDS;
}

void *sampler_await(struct sampler *sampler, struct task *task) {
    double before = clock_uptime();
    void *result = task_result(task, fmin(longest_wait(sampler), sampler->patience));
    sampler->patience -= clock_uptime() - before;
    return result;
}

bool sampler_can_await(const struct sampler *sampler) {
    return sampler->patience >= longest_wait(sampler);
}

static size_t free_place(const struct sampler *sampler) {
    size_t place = 0;
    while (place < MAX_LEFT_BEHIND && sampler->left_behind[place])
        place++;
    return place;
}

bool sampler_can_leave_behind(const struct sampler *sampler) {
    return free_place(sampler) < MAX_LEFT_BEHIND;
}

void sampler_leave_behind(struct sampler *sampler, struct task **task) {
    if (task_result(*task, 0) || !sampler_can_leave_behind(sampler)) {
        task_release(task);
        return;
    }
    sampler->left_behind[free_place(sampler)] = *task;
    *task = NULL;
}
