#include "base/task.h"

#include "base/system.h"

#include <pthread.h>
#include <time.h>

enum { STACK_BYTES = 512 * 1024 };

struct task {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    task_step *run, *dispose;
    void *data;
    bool done, abandoned;
};

static void destroy(struct task *task) {
    task->dispose(task->data);
    pthread_cond_destroy(&task->finished);
    pthread_mutex_destroy(&task->lock);
    free(task);
}

static void *work(void *argument) {
    struct task *task = argument;
    task->run(task->data);
    pthread_mutex_lock(&task->lock);
    task->done = true;
    bool abandoned = task->abandoned;
    pthread_cond_broadcast(&task->finished);
    pthread_mutex_unlock(&task->lock);
    if (abandoned)
        destroy(task);
    return NULL;
}

/* With every signal blocked: they are the host program's to handle. */
static int launch(struct task *task) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&task->thread, &attributes, work, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

struct task *task_start(task_step *run, task_step *dispose, void *data) {
    struct task *task = malloc(sizeof *task);
    if (!task) {
        dispose(data);
        return NULL;
    }
    *task = (struct task){.run = run, .dispose = dispose, .data = data};
    pthread_mutex_init(&task->lock, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&task->finished, &steady);
    pthread_condattr_destroy(&steady);
    if (launch(task) == 0)
        return task;
    destroy(task);
    return NULL;
}

void *task_result(struct task *task, double seconds) {
    if (!task)
        return NULL;
    struct timespec deadline = {0};
    if (seconds > 0) {
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        long long nanoseconds = deadline.tv_nsec + (long long)(seconds * 1e9);
        deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
        deadline.tv_nsec = (long)(nanoseconds % 1000000000);
    }
    pthread_mutex_lock(&task->lock);
    while (!task->done && seconds > 0 &&
           pthread_cond_timedwait(&task->finished, &task->lock, &deadline) == 0) {
    }
    void *data = task->done ? task->data : NULL;
    pthread_mutex_unlock(&task->lock);
    return data;
}

void *task_peek(struct task *task) {
    return task ? task->data : NULL;
}

void task_release(struct task **task) {
    struct task *released = *task;
    if (!released)
        return;
    *task = NULL;
    pthread_t thread = released->thread;
    pthread_mutex_lock(&released->lock);
    bool done = released->done;
    released->abandoned = !done;
    pthread_mutex_unlock(&released->lock);
    if (done) {
        pthread_join(thread, NULL);
        destroy(released);
    } else {
        pthread_detach(thread);
    }
}
