/* The benchmark's loads, and its floor.
 *   crowd idle COUNT KIB    so many forked processes, each with KIB of its own
 *   crowd busy COUNT KIB N  the same, but every tenth grows, and N more start each minute
 *   crowd wobble FILE       one process whose use moves by 1 MiB every 5 s, until FILE exists
 *   crowd fault MIB         holds so much, faults it in again and again, and prints the times
 *   crowd stat              reads every /proc/PID/stat once for each line of its input */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1024, PAGE = 4096, GROWTH_KIB = 64, SHORT_LIFE_SECONDS = 3, PIECE_MIB = 8 };

static char *touch(size_t bytes) {
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        err(1, "mmap");
    madvise(start, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += PAGE)
        start[at] = 1;
    return start;
}

static int is_child(void) {
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    return child == 0;
}

static _Noreturn void live(size_t kib, int grows) {
    touch(kib * KIB);
    for (;; touch((size_t)GROWTH_KIB * KIB))
        if (grows)
            sleep(1);
        else
            pause();
}

static _Noreturn void crowd(long count, size_t kib, long starts_per_minute) {
    signal(SIGCHLD, SIG_IGN);
    for (long i = 1; i < count; i++)
        if (is_child())
            live(kib, starts_per_minute && i % 10 == 0);
    if (!starts_per_minute)
        live(kib, 0);
    for (long gap = 60000000 / starts_per_minute;; usleep((useconds_t)gap))
        if (is_child()) {
            touch(kib * KIB);
            sleep(SHORT_LIFE_SECONDS);
            _exit(0);
        }
}

/* Each job begins at another point of the cycle. In step, a node's jobs would move its free memory
 * by gigabytes, which the collector is told of only because a test machine is small. */
static _Noreturn void wobble(const char *until) {
    enum { STEPS = 16, STEP_SECONDS = 5 };
    size_t skipped = (size_t)getpid() % (2 * STEPS - 1);
    size_t mib = (size_t)KIB * KIB;
    char *start = touch(STEPS * mib);
    for (size_t step = 0; access(until, F_OK) != 0; sleep(step++ < skipped ? 0 : STEP_SECONDS))
        if (step / STEPS % 2)
            memset(start + step % STEPS * mib, 1, mib);
        else
            madvise(start + step % STEPS * mib, mib, MADV_DONTNEED);
    live(1, 0);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each piece is mapped by itself, as malloc would, and so needs the lock that an exact read holds.
 * It replaces the oldest: pages that stay free go back to a hypervisor, which makes times erratic.
 */
static _Noreturn void fault(size_t mib) {
    size_t count = mib / PIECE_MIB;
    size_t bytes = (size_t)PIECE_MIB * KIB * KIB;
    char **pieces = calloc(count, sizeof *pieces);
    if (!pieces)
        err(1, "calloc");
    for (size_t i = 0;; i = (i + 1) % count) {
        double began = seconds(CLOCK_MONOTONIC);
        double cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
        if (pieces[i])
            munmap(pieces[i], bytes);
        pieces[i] = touch(bytes);
        cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
        double ended = seconds(CLOCK_MONOTONIC);
        printf("%.6f %.6f %.6f\n", ended, ended - began, cpu);
    }
}

static void read_every_stat(void) {
    DIR *proc = opendir("/proc");
    if (!proc)
        err(1, "/proc");
    for (struct dirent *found; (found = readdir(proc));) {
        char text[1024];
        snprintf(text, sizeof text, "%s/stat", found->d_name);
        int file = found->d_name[0] <= '9' ? openat(dirfd(proc), text, O_RDONLY) : -1;
        if (file < 0)
            continue;
        if (read(file, text, sizeof text) < 0)
            text[0] = '\0'; /* It has gone. */
        close(file);
    }
    closedir(proc);
}

int main(int count, char **words) {
    long number[5] = {0};
    for (int i = 2; i < count && i < 5; i++)
        number[i] = strtol(words[i], NULL, 10);
    if (count == 4 && strcmp(words[1], "idle") == 0)
        crowd(number[2], (size_t)number[3], 0);
    if (count == 5 && strcmp(words[1], "busy") == 0)
        crowd(number[2], (size_t)number[3], number[4]);
    if (count == 3 && strcmp(words[1], "wobble") == 0)
        wobble(words[2]);
    if (count == 3 && strcmp(words[1], "fault") == 0)
        fault((size_t)number[2]);
    if (count != 2 || strcmp(words[1], "stat") != 0)
        errx(2, "see the top of crowd.c for the usage");
    while (getchar() != EOF)
        read_every_stat();
    return 0;
}
