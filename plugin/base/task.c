#include "base/task.h"

#include "base/system.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum { STACK_BYTES = 512 * 1024 };

struct task {
    task_step *run, *dispose;
    void *data;
    sem_t finished;
    atomic_bool done;
    atomic_int holders; /* The owner and the thread hold it, and the last to let go frees it. */
};

static void *work(void *argument) {
    struct task *task = argument;
    task->run(task->data);
    task->done = true;
    sem_post(&task->finished);
    task_release(&task);
    return NULL;
}

/* The thread starts with every signal blocked, since they are the host program's to handle. */
static bool launch(struct task *task) {
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                   pthread_create(&thread, &attributes, work, task) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

struct task *task_start(task_step *run, task_step *dispose, void *data) {
    struct task *task = malloc(sizeof *task);
    if (task) {
        *task = (struct task){run, dispose, data, .holders = 2};
        if (sem_init(&task->finished, 0, 0) == 0 && launch(task))
            return task;
    }
    free(task);
    dispose(data);
    return NULL;
}

void *task_result(struct task *task, double seconds) {
    struct timespec deadline = clock_timespec(clock_read(CLOCK_MONOTONIC) + fmax(seconds, 0));
    while (task && !task->done && seconds > 0)
        if (sem_clockwait(&task->finished, CLOCK_MONOTONIC, &deadline) < 0 && errno != EINTR)
            break;
    return task && task->done ? task->data : NULL;
}

void *task_peek(struct task *task) {
    return task ? task->data : NULL;
}

void task_release(struct task **task) {
    if (*task && --(*task)->holders == 0) {
        (*task)->dispose((*task)->data);
        free(*task);
    }
    *task = NULL;
}
