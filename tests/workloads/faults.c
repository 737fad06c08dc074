/* LD_PRELOAD this to stage faults that the machine itself must be spared. $FAULTS names a file
 * that holds a `struct controls`, which a test changes while the program runs.
 * Only slotmem's calls and its libraries' are made to fail: collectd itself would abort. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)
#define REAL(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))

/* tests/pool/staging.py has the same fields in the same order. */
struct controls {
    atomic_llong injected;      /* Counts the faults. */
    atomic_llong allocations;   /* One in so many fails. */
    atomic_llong forks;         /* If set, each fails. */
    atomic_llong threads;       /* The same. */
    atomic_llong clock_seconds; /* Added to the time of day. */
    atomic_llong deadly_write;  /* If set, SIGKILL comes half way through the next file. */
    atomic_llong heap_bytes;    /* If -1, the next look at a clock puts those in use here. */
    atomic_llong sample_delay;  /* Each sample takes this many seconds more, while it is set. */
};

static struct controls none;
static struct controls *controls = &none;
static pid_t (*real_fork)(void);

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

__attribute__((constructor)) static void attach(void) {
    real_fork = REAL(fork);
    const char *path = getenv("FAULTS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    controls = mmap(NULL, sizeof *controls, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (controls == MAP_FAILED)
        abort();
}

static bool is_ours(void *caller) {
    struct dl_find_object object;
    if (_dl_find_object(caller, &object) < 0)
        return false;
    const char *name = object.dlfo_link_map->l_name;
    return strstr(name, "slotmem.so") || strstr(name, "libjansson") || strstr(name, "libstatgrab");
}

/* Scattered, since a fixed stride would hit the same calls in every sample. */
static bool fails(long long one_in, void *caller, int error) {
    static atomic_ullong calls;
    if (!one_in || !is_ours(caller))
        return false;
    uint64_t mixed = ++calls * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    if ((mixed >> 32) % (uint64_t)one_in)
        return false;
    controls->injected++;
    errno = error;
    return true;
}

#define ALLOCATION_FAILS fails(controls->allocations, CALLER, ENOMEM)

void *malloc(size_t size) {
    return ALLOCATION_FAILS ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return ALLOCATION_FAILS ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    return ALLOCATION_FAILS ? NULL : __libc_realloc(old, size);
}

void *reallocarray(void *old, size_t count, size_t size) {
    size_t bytes;
    return ALLOCATION_FAILS || __builtin_mul_overflow(count, size, &bytes)
               ? NULL
               : __libc_realloc(old, bytes);
}

char *strdup(const char *text) {
    return ALLOCATION_FAILS ? NULL : strndup(text, SIZE_MAX / 2);
}

pid_t fork(void) {
    return fails(controls->forks, CALLER, EAGAIN) ? -1 : real_fork();
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    return fails(controls->threads, CALLER, EAGAIN)
               ? EAGAIN
               : REAL(pthread_create)(thread, attributes, run, argument);
}

/* Each sample opens meminfo once. */
int openat(int dir, const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (strcmp(name, "meminfo") == 0)
        for (long long tenths = 0; tenths < 10 * controls->sample_delay; tenths++)
            usleep(100000);
    return (int)syscall(SYS_openat, dir, name, flags, mode);
}

ssize_t write(int file, const void *bytes, size_t length) {
    bool deadly = length > 16 && fails(controls->deadly_write, CALLER, 0);
    ssize_t written = syscall(SYS_write, file, bytes, deadly ? length / 2 : length);
    if (deadly)
        raise(SIGKILL);
    return written;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (controls->heap_bytes < 0) {
        struct mallinfo2 heap = mallinfo2();
        controls->heap_bytes = (long long)heap.uordblks + (long long)heap.hblkhd;
    }
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (!result && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        now->tv_sec += controls->clock_seconds;
    return result;
}

int gettimeofday(struct timeval *restrict out, void *restrict zone) {
    (void)zone;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *out = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *out) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (out)
        *out = now.tv_sec;
    return now.tv_sec;
}

/* The kernel goes by the true time. A deadline past 2001 is a time of day, not an uptime. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock,
                           const struct timespec *deadline) {
    for (;;) {
        long long step = controls->clock_seconds;
        struct timespec true_deadline = *deadline;
        if (deadline->tv_sec > 1000000000)
            true_deadline.tv_sec -= step;
        int error = REAL(pthread_cond_timedwait)(condition, lock, &true_deadline);
        if (error != ETIMEDOUT || step == controls->clock_seconds)
            return error;
    }
}
