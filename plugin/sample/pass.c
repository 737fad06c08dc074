#include "sample/pass.h"

/* How long a sample waits for one task, and for all of them. */
static const double TASK_SECONDS = 0.1, SAMPLE_SECONDS = 0.3;
static const double PATIENT_TASK_SECONDS = 3, PATIENT_SAMPLE_SECONDS = 6;

void pass_begin(struct pass *pass, double wall) {
    double now = pass->uptime();
    pass->elapsed = pass->number++ ? now - pass->now : 0;
    pass->now = now;
    pass->wall = wall;
    pass->shortage = 0;
    pass->patience = pass->patient ? PATIENT_SAMPLE_SECONDS : SAMPLE_SECONDS;
    for (size_t i = 0; i < MAX_ABANDONED_TASKS; i++)
        if (task_result(pass->abandoned[i], 0))
            task_release(&pass->abandoned[i]);
}

void pass_close(struct pass *pass) {
    for (size_t i = 0; i < MAX_ABANDONED_TASKS; i++)
        task_release(&pass->abandoned[i]);
}

double pass_wall_at(const struct pass *pass, double uptime) {
    return pass->wall - (pass->now - uptime);
}

double pass_uptime_at(const struct pass *pass, double wall) {
    return pass->now - (pass->wall - wall);
}

bool pass_ran_short(struct pass *pass, ssize_t error) {
    if (file_is_shortage(error))
        pass->shortage = (int)error;
    return file_is_shortage(error);
}

static double longest_wait(const struct pass *pass) {
    return pass->patient ? PATIENT_TASK_SECONDS : TASK_SECONDS;
}

void *pass_await(struct pass *pass, struct task *task) {
    double before = clock_uptime();
    void *result = task_result(task, fmin(longest_wait(pass), pass->patience));
    pass->patience -= clock_uptime() - before;
    return result;
}

void *pass_run_task(struct pass *pass, struct task **task, task_step *run, task_step *dispose,
                    void *data) {
    if (data)
        *task = task_start(run, dispose, data);
    return data ? pass_await(pass, *task) : task_result(*task, 0);
}

bool pass_can_await(const struct pass *pass) {
    return pass->patience >= longest_wait(pass);
}

static size_t free_place(const struct pass *pass) {
    size_t place = 0;
    while (place < MAX_ABANDONED_TASKS && pass->abandoned[place])
        place++;
    return place;
}

bool pass_can_abandon(const struct pass *pass) {
    return free_place(pass) < MAX_ABANDONED_TASKS;
}

void pass_abandon(struct pass *pass, struct task **task) {
    if (task_result(*task, 0) || !pass_can_abandon(pass)) {
        task_release(task);
        return;
    }
    pass->abandoned[free_place(pass)] = *task;
    *task = NULL;
}
