#include "base/errand.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { STACK_BYTES = 512 * 1024 };

struct errand {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    errand_step *run, *dispose;
    void *data;
    bool done, abandoned;
};

static void destroy(struct errand *errand) {
    errand->dispose(errand->data);
    pthread_cond_destroy(&errand->finished);
    pthread_mutex_destroy(&errand->lock);
    free(errand);
}

static void *work(void *argument) {
    struct errand *errand = argument;
    errand->run(errand->data);
    pthread_mutex_lock(&errand->lock);
    errand->done = true;
    bool abandoned = errand->abandoned;
    pthread_cond_broadcast(&errand->finished);
    pthread_mutex_unlock(&errand->lock);
    if (abandoned)
        destroy(errand);
    return NULL;
}

/* With every signal blocked: they are the host program's to handle. */
static int launch(struct errand *errand) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&errand->thread, &attributes, work, errand);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

struct errand *errand_start(errand_step *run, errand_step *dispose, void *data) {
    struct errand *errand = malloc(sizeof *errand);
    if (!errand) {
        dispose(data);
        return NULL;
    }
    *errand = (struct errand){.run = run, .dispose = dispose, .data = data};
    pthread_mutex_init(&errand->lock, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&errand->finished, &steady);
    pthread_condattr_destroy(&steady);
    if (launch(errand) == 0)
        return errand;
    destroy(errand);
    return NULL;
}

void *errand_result(struct errand *errand, double seconds) {
    if (!errand)
        return NULL;
    struct timespec deadline = {0};
    if (seconds > 0) {
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        long long nanoseconds = deadline.tv_nsec + (long long)(seconds * 1e9);
        deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
        deadline.tv_nsec = (long)(nanoseconds % 1000000000);
    }
    pthread_mutex_lock(&errand->lock);
    while (!errand->done && seconds > 0 &&
           pthread_cond_timedwait(&errand->finished, &errand->lock, &deadline) == 0) {
    }
    void *data = errand->done ? errand->data : NULL;
    pthread_mutex_unlock(&errand->lock);
    return data;
}

void *errand_peek(struct errand *errand) {
    return errand ? errand->data : NULL;
}

void errand_release(struct errand **errand) {
    struct errand *released = *errand;
    if (!released)
        return;
    *errand = NULL;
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
