/* A workload of known size. Its arguments are steps, run in order: see `steps` below.
 * It counts the bytes that it dirties, so its figure owes nothing to /proc. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, MAX_BLOCKS = 1 << 16, POLL_MS = 20 };

struct block {
    char *start;
    size_t bytes;
};

static struct block blocks[MAX_BLOCKS];
static size_t block_count;
static atomic_size_t *dirtied; /* shared by all forks */
static char **words;           /* the steps not yet run */

static void run_steps(void);

static char *word(void) {
    if (*words == NULL)
        errx(2, "a step lacks an argument after \"%s\"", words[-1]);
    return *words++;
}

static double number(void) {
    const char *text = word();
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= 0))
        errx(2, "\"%s\" is not a number of at least 0", text);
    return value;
}

static size_t size(void) {
    return (size_t)number() * MIB;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void pause_for(double seconds) {
    if (seconds <= 0)
        return;
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0)
        continue;
}

static char *map(size_t bytes, int protection, int flags, int fd) {
    char *start = mmap(NULL, bytes, protection, flags, fd, 0);
    if (start == MAP_FAILED)
        err(1, "mmap of %zu bytes", bytes);
    return start;
}

static char *map_private(size_t bytes, int flags) {
    return map(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
}

static void dirty(volatile char *start, size_t bytes) {
    size_t page = (size_t)getpagesize();
    for (size_t at = 0; at < bytes; at += page)
        start[at] = 1;
    *dirtied += bytes;
}

static void read_pages(const volatile char *start, size_t bytes) {
    size_t page = (size_t)getpagesize();
    for (size_t at = 0; at < bytes; at += page)
        (void)start[at];
}

static void keep(char *start, size_t bytes) {
    if (block_count == MAX_BLOCKS)
        errx(2, "more than %d blocks", MAX_BLOCKS);
    blocks[block_count++] = (struct block){start, bytes};
    dirty(start, bytes);
}

static pid_t spawn(void) {
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    return child;
}

static int write_file(const char *path, size_t bytes) {
    static const char chunk[1 << 16] = {1};
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
    if (fd < 0)
        err(1, "%s", path);
    for (size_t at = 0; at < bytes; at += sizeof chunk)
        if (write(fd, chunk, sizeof chunk) != (ssize_t)sizeof chunk)
            err(1, "%s", path);
    return fd;
}

static void set_name(const char *name) {
    if (prctl(PR_SET_NAME, name) != 0)
        err(1, "prctl");
}

static void step_touch(void) {
    size_t bytes = size();
    keep(map_private(bytes, 0), bytes);
}

static void step_hugetlb(void) {
    size_t bytes = size();
    keep(map_private(bytes, MAP_HUGETLB), bytes);
}

static void step_reserve(void) {
    map_private(size(), MAP_NORESERVE);
}

static void step_leak(void) {
    size_t total = (size_t)number();
    double rate = number();
    double start = now();
    for (size_t done = 1; done <= total; done++) {
        keep(map_private(MIB, 0), MIB);
        pause_for(start + (double)done / rate - now());
    }
}

static void step_free(void) {
    for (; block_count > 0; block_count--) {
        munmap(blocks[block_count - 1].start, blocks[block_count - 1].bytes);
        *dirtied -= blocks[block_count - 1].bytes;
    }
}

static void step_lazy_free(void) {
    if (block_count == 0)
        return;
    block_count--;
    madvise(blocks[block_count].start, blocks[block_count].bytes, MADV_FREE);
    *dirtied -= blocks[block_count].bytes;
}

static pid_t first_owner;

static void step_fork(void) {
    first_owner = getpid();
    for (int count = (int)number(); count > 0; count--)
        if (spawn() == 0)
            return;
}

static void step_rewrite(void) {
    if (getpid() == first_owner)
        return;
    for (size_t i = 0; i < block_count; i++)
        dirty(blocks[i].start, blocks[i].bytes);
}

static void step_read(void) {
    for (size_t i = 0; i < block_count; i++)
        read_pages(blocks[i].start, blocks[i].bytes);
}

static int attach_segment(size_t bytes) {
    int id = shmget(IPC_PRIVATE, bytes, 0600);
    char *start = shmat(id, NULL, 0);
    if (id < 0 || start == MAP_FAILED)
        err(1, "SysV segment of %zu bytes", bytes);
    keep(start, bytes);
    return id;
}

static void step_sysv(void) {
    shmctl(attach_segment(size()), IPC_RMID, NULL);
}

static void step_sysv_keep(void) {
    attach_segment(size());
}

static void step_memfd(void) {
    size_t bytes = size();
    int fd = memfd_create("memload", 0);
    if (fd < 0 || ftruncate(fd, (off_t)bytes) != 0)
        err(1, "memfd");
    keep(map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd), bytes);
}

static void step_tmpfs(void) {
    const char *path = word();
    size_t bytes = size();
    close(write_file(path, bytes));
    *dirtied += bytes;
}

static void step_cache(void) {
    const char *path = word();
    size_t bytes = size();
    read_pages(map(bytes, PROT_READ, MAP_SHARED, write_file(path, bytes)), bytes);
}

static void step_spike(void) {
    size_t bytes = size();
    char *start = map_private(bytes, 0);
    dirty(start, bytes);
    pause_for(number());
    munmap(start, bytes);
    *dirtied -= bytes;
}

static void step_child(void) {
    if (spawn() == 0)
        return;
    wait(NULL);
    while (strcmp(word(), "--") != 0)
        continue;
}

static void step_program(void) {
    char **command = words;
    const char *program = word();
    while (strcmp(word(), "--") != 0)
        continue;
    words[-1] = NULL;
    if (spawn() == 0) {
        execvp(program, command);
        err(1, "%s", program);
    }
    int status = 0;
    struct rusage usage;
    if (wait3(&status, 0, &usage) < 0 || status != 0)
        errx(1, "%s has failed", program);
    *dirtied += (size_t)usage.ru_maxrss * 1024;
}

static void step_child_end(void) {
    _exit(0);
}

static void step_memfd_only(void) {
    size_t bytes = size();
    int fd = memfd_create("memload", 0);
    if (fd < 0 || fallocate(fd, 0, 0, (off_t)bytes) != 0)
        err(1, "memfd");
    *dirtied += bytes;
}

static void step_scan(void) {
    const char *path = word();
    size_t bytes = size();
    char *start = map(bytes, PROT_READ, MAP_SHARED, write_file(path, bytes));
    read_pages(start, bytes);
    munmap(start, bytes);
}

static void step_lock(void) {
    const char *path = word();
    size_t bytes = size();
    char *start = map(bytes, PROT_READ, MAP_SHARED, write_file(path, bytes));
    /* On a new kernel khugepaged collapses a file's pages too, which unmaps and unlocks them. */
    madvise(start, bytes, MADV_NOHUGEPAGE);
    if (mlock(start, bytes) != 0)
        err(1, "mlock");
    *dirtied += bytes;
}

/* Each buffer takes little, so it takes many. */
static void fill_buffers(bool sockets) {
    static const char chunk[1 << 16] = {1};
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    size_t goal = *dirtied + size();
    while (*dirtied < goal) {
        int ends[2];
        if (sockets ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends)
                    : pipe2(ends, O_NONBLOCK))
            err(1, "a buffer");
        if (sockets)
            setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){MIB}, sizeof(int));
        else
            fcntl(ends[1], F_SETPIPE_SZ, MIB);
        size_t before = *dirtied;
        for (ssize_t sent; *dirtied < goal && (sent = write(ends[1], chunk, sizeof chunk)) > 0;)
            *dirtied += (size_t)sent;
        /* A socket tells what its queue really takes, with the kernel's record of each message. */
        int queued;
        if (sockets && ioctl(ends[1], TIOCOUTQ, &queued) == 0)
            *dirtied = before + (size_t)queued;
    }
}

static void step_sockets(void) {
    fill_buffers(true);
}

static void step_pipes(void) {
    fill_buffers(false);
}

static void step_write(void) {
    const char *path = word();
    close(write_file(path, size()));
}

static void step_stream(void) {
    static char chunk[1 << 16];
    const char *path = word();
    int fd = open(path, O_RDONLY);
    for (int times = (int)number(); fd >= 0 && times > 0; times--)
        for (lseek(fd, 0, SEEK_SET); read(fd, chunk, sizeof chunk) > 0;)
            continue;
    if (close(fd) != 0)
        err(1, "%s", path);
}

static void step_remove(void) {
    if (unlink(word()) != 0)
        err(1, "unlink");
}

static void step_name(void) {
    set_name(word());
}

static void step_name_hex(void) {
    char name[16] = "";
    const char *hex = word();
    for (size_t i = 0; i + 1 < sizeof name && hex[0] != '\0' && hex[1] != '\0'; i++, hex += 2)
        name[i] = (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    set_name(name);
}

static void step_programs(void) {
    int count = (int)number();
    size_t bytes = size();
    double seconds = number();
    for (int i = 0; i < count; i++) {
        if (spawn() == 0) {
            char name[32];
            (void)snprintf(name, sizeof name, "p%d-%d", (int)getppid(), i);
            set_name(name);
            if (bytes > 0)
                map_private(bytes, MAP_POPULATE);
            pause_for(seconds);
            _exit(0);
        }
        wait(NULL);
    }
}

static void step_defunct(void) {
    for (int count = (int)number(); count > 0; count--)
        if (spawn() == 0)
            _exit(0);
}

static void *thread_main(void *unused) {
    run_steps();
    return unused;
}

static void step_main_exit(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, NULL) != 0)
        errx(1, "cannot start a thread");
    pthread_exit(NULL);
}

/* HTCondor's procd knows a job's process by its environment or by its parent, and looks whenever
 * any job starts or ends. To keep hold of this one, it would have to look once in each of these
 * generations, in the moment before the parent has gone. */
static void lose_ancestry(void) {
    for (char **variable = environ; *variable != NULL; variable++)
        explicit_bzero(*variable, strlen(*variable));
    for (int generation = 0; generation < 8; generation++) {
        pid_t parent = getpid();
        if (spawn() != 0)
            _exit(0);
        while (getppid() == parent)
            pause_for(1e-3);
    }
}

/* Goes through exec, since /proc shows the environment that a process was started with. */
static void step_detach(void) {
    char **rest = words;
    while (*rest != NULL && strcmp(*rest, "--") != 0)
        rest++;
    /* Closed by the exec, so that the job does not end before the daemon is away. */
    int execed[2];
    if (pipe2(execed, O_CLOEXEC) != 0)
        err(1, "pipe");
    if (spawn() != 0) {
        char none = 0;
        close(execed[1]);
        if (read(execed[0], &none, 1) != 0)
            err(1, "detach");
        close(execed[0]);
        wait(NULL);
        words = *rest == NULL ? rest : rest + 1;
        return;
    }
    if (setsid() < 0 || chdir("/") != 0)
        err(1, "detach");
    lose_ancestry();
    *rest = NULL;
    clearenv();
    while (*words != NULL && strchr(*words, '=') != NULL)
        putenv(word());
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        err(1, "readlink");
    *--words = self;
    execv(self, words);
    err(1, "%s", self);
}

static void step_report(void) {
    const char *path = word();
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (fd < 0 || dprintf(fd, "%d %zu %.3f\n", (int)getpid(), (size_t)*dirtied, now()) < 0)
        err(1, "%s", path);
    close(fd);
}

static void step_wait(void) {
    const char *path = word();
    while (access(path, F_OK) != 0)
        pause_for(POLL_MS / 1e3);
}

static void step_sleep(void) {
    pause_for(number());
}

static void step_hold(void) {
    for (;;)
        pause();
}

static void step_exit(void) {
    exit((int)number());
}

static const struct step {
    const char *name;
    void (*run)(void);
    const char *help;
} steps[] = {
    {"touch", step_touch, "MIB: dirty private memory"},
    {"hugetlb", step_hugetlb, "MIB: the same, in hugetlb pages"},
    {"reserve", step_reserve, "MIB: map, and touch nothing"},
    {"leak", step_leak, "MIB MIB_PER_SECOND: dirty at a steady rate"},
    {"free", step_free, ": unmap all that was dirtied"},
    {"lazy-free", step_lazy_free, ": give up the latest block with MADV_FREE"},
    {"fork", step_fork, "N: start N children, which also run the steps that follow"},
    {"rewrite", step_rewrite, ": each child dirties its copy of the private memory"},
    {"read", step_read, ": read all that was dirtied, so that a child maps shared pages"},
    {"sysv", step_sysv, "MIB: dirty a SysV segment that ends with its users"},
    {"sysv-keep", step_sysv_keep, "MIB: dirty a SysV segment that outlives them"},
    {"memfd", step_memfd, "MIB: dirty a mapped memfd"},
    {"tmpfs", step_tmpfs, "PATH MIB: write a file on a tmpfs, and map none of it"},
    {"cache", step_cache, "PATH MIB: write, map and read a file on disk (not counted)"},
    {"spike", step_spike, "MIB SECONDS: dirty private memory, wait, and unmap it"},
    {"child", step_child, "STEP... --: run those in a child, and wait for it"},
    {"--", step_child_end, ": end that child"},
    {"program", step_program, "WORD... --: run that command, and count its highest RSS"},
    {"memfd-only", step_memfd_only, "MIB: fill a memfd, and map none of it"},
    {"scan", step_scan, "PATH MIB: the same as cache, and unmap the file again"},
    {"lock", step_lock, "PATH MIB: write a file on disk, map it and lock it into RAM"},
    {"sockets", step_sockets, "MIB: leave that much unread in Unix sockets"},
    {"pipes", step_pipes, "MIB: leave that much unread in pipes"},
    {"write", step_write, "PATH MIB: write a file on disk (not counted)"},
    {"stream", step_stream, "PATH TIMES: read a file from start to end, so many times"},
    {"remove", step_remove, "PATH: delete a file"},
    {"name", step_name, "NAME: rename this process"},
    {"name-hex", step_name_hex, "HEX: the same, with any bytes"},
    {"programs", step_programs, "N MIB SECONDS: run N children in turn, each under a new name"},
    {"defunct", step_defunct, "N: leave N children unreaped"},
    {"main-exit", step_main_exit, ": end the main thread, and go on in another"},
    {"detach", step_detach,
     "[NAME=VALUE]... STEP... --: run those in a daemon, with only that env"},
    {"report", step_report, "PATH: append \"PID BYTES MONOTONIC_SECONDS\"; BYTES covers all forks"},
    {"wait", step_wait, "PATH: wait until it exists"},
    {"sleep", step_sleep, "SECONDS: do nothing"},
    {"hold", step_hold, ": do nothing until killed"},
    {"exit", step_exit, "STATUS: end"},
    {NULL, NULL, NULL},
};

static void run_steps(void) {
    while (*words != NULL) {
        const char *name = word();
        const struct step *step = steps;
        while (step->name != NULL && strcmp(step->name, name) != 0)
            step++;
        if (step->name == NULL)
            errx(2, "unknown step \"%s\": run with no argument for the list", name);
        step->run();
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        puts("usage: memload STEP...");
        for (const struct step *step = steps; step->name != NULL; step++)
            printf("  %-10s %s\n", step->name, step->help);
        return 2;
    }
    dirtied = (atomic_size_t *)map(sizeof *dirtied, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1);
    words = argv + 1;
    run_steps();
    return 0;
}
