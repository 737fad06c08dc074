#include "linux/proc.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

enum { ENVIRON_LIMIT = 1 << 20, STATUS_LIMIT = 1 << 20, KCMP_VM = 1, CPUCLOCK_SCHED = 2 };

/* A file that is missing or empty shows that the process has gone. */
static int failure(ssize_t error) {
    return error == 0 || error == -ENOENT ? -ESRCH : (int)error;
}

static pid_t pid_named(const char *name) {
    uint64_t number;
    return text_digits(&name, &number) && !*name && number <= INT32_MAX ? (pid_t)number : 0;
}

static int by_pid(const void *a, const void *b) {
    return ORDER(((const struct proc_entry *)a)->pid, ((const struct proc_entry *)b)->pid);
}

int proc_list(int proc, proc_entries *out) {
    out->count = 0;
    AUTO_CLOSEDIR DIR *dir = file_open_dir(proc, ".");
    if (!dir)
        return -errno;
    bool ordered = true;
    for (struct dirent *found; errno = 0, (found = readdir(dir));) {
        pid_t pid = pid_named(found->d_name);
        ordered &= !pid || !out->count || out->at[out->count - 1].pid < pid;
        if (pid && !VEC_ADD(out, (struct proc_entry){pid, found->d_ino}))
            return -ENOMEM;
    }
    if (errno)
        return -errno;
    if (!ordered)
        VEC_SORT(out, by_pid);
    return 0;
}

int proc_open(int proc, pid_t pid) {
    int process = openat(proc, FORMAT("%d", pid), O_PATH | O_DIRECTORY | O_CLOEXEC);
    return process < 0 ? failure(-errno) : process;
}

uint64_t proc_cpu_nanoseconds(pid_t pid) {
    /* The id that clock_getcpuclockid() gives, without its system call. */
    clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | CPUCLOCK_SCHED);
    struct timespec spent;
    if (clock_gettime(clock, &spent) < 0)
        return 0;
    return (uint64_t)spent.tv_sec * 1000000000 + (uint64_t)spent.tv_nsec;
}

static int read_stat(int dir, const char *name, struct proc_stat *out) {
    char text[1024];
    ssize_t length = file_peek(dir, name, text, sizeof text);
    if (length <= 0)
        return failure(length);
    return proc_parse_stat(text, out) ? 0 : -EBADMSG;
}

int proc_read_stat(int process, struct proc_stat *out) {
    return read_stat(process, "stat", out);
}

int proc_read_stat_of(int proc, pid_t pid, struct proc_stat *out) {
    return read_stat(proc, FORMAT("%d/stat", pid), out);
}

static int read_status(int dir, const char *name, struct proc_status *out) {
    char text[4096];
    AUTO_FREE char *long_text = NULL;
    ssize_t length = file_peek(dir, name, text, sizeof text);
    if (length == sizeof text - 1) /* The file is longer only for a user in hundreds of groups. */
        length = file_load(dir, name, STATUS_LIMIT, &long_text);
    if (length <= 0)
        return failure(length);
    return proc_parse_status(long_text ? long_text : text, out) ? 0 : -EBADMSG;
}

int proc_read_status(int process, struct proc_status *out) {
    return read_status(process, "status", out);
}

int proc_read_status_of(int proc, pid_t pid, struct proc_status *out) {
    return read_status(proc, FORMAT("%d/status", pid), out);
}

/* Whether a mapping's first line in smaps names a file that is not shared memory. */
static bool maps_disk_file(const char *line) {
    const char *path = strchr(line, '/');
    return path && !text_after(path, "/dev/") && !text_after(path, "/memfd:") &&
           !text_after(path, "/SYSV");
}

/* The rollup does not say which kind of page is locked, so this goes through each mapping. */
static int64_t read_locked_files(int process) {
    int file = openat(process, "smaps", O_RDONLY | O_CLOEXEC);
    FILE *smaps = file < 0 ? NULL : fdopen(file, "r");
    if (!smaps) {
        file_close(&file);
        return 0;
    }
    AUTO_FREE char *line = NULL;
    bool of_file = false;
    double copied = 0;
    double locked = 0;
    for (size_t size = 0; getline(&line, &size, smaps) > 0;)
        if (line[strspn(line, "0123456789abcdef")] == '-')
            of_file = maps_disk_file(line);
        else if (of_file && text_after(line, "Anonymous:"))
            copied = text_field(line, "Anonymous:");
        else if (of_file && text_after(line, "Locked:"))
            locked += fmax(text_field(line, "Locked:") - copied, 0);
    (void)fclose(smaps);
    return (int64_t)(locked * KIB);
}

int proc_read_rollup(int process, struct proc_rollup *out) {
    char text[2048];
    ssize_t length = file_peek(process, "smaps_rollup", text, sizeof text);
    if (length <= 0)
        return failure(length);
    if (!proc_parse_rollup(text, out))
        return -EBADMSG;
    int64_t locked = out->own_locked_bytes ? read_locked_files(process) : 0;
    out->own_locked_bytes = MIN(out->own_locked_bytes, locked);
    return 0;
}

int proc_read_cgroup(int process, bool v1, char *out, size_t size) {
    char text[8192];
    ssize_t length = file_peek(process, "cgroup", text, sizeof text);
    if (length < 0)
        return failure(length);
    return proc_parse_cgroup(text, v1, out, size) ? 0 : -ENOENT;
}

int proc_read_link(int process, const char *name, char *out, size_t size) {
    ssize_t length = readlinkat(process, name, out, size - 1);
    out[length < 0 ? 0 : length] = '\0';
    return length < 0 ? failure(-errno) : 0;
}

int proc_read_variable(int process, const char *name, char *out, size_t size) {
    out[0] = '\0';
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(process, "environ", ENVIRON_LIMIT, &text);
    if (length < 0)
        return length == -EFBIG ? -ENOENT : failure(length);
    const char *value = proc_parse_environ(text, (size_t)length, name);
    if (!value)
        return -ENOENT;
    return text_format(out, size, "%s", value) ? 0 : -ENAMETOOLONG;
}

/* All memfds are on one device, but for those of huge pages, which their mappings count. */
static bool is_on_memfd_device(const struct statx *file) {
    AUTO_CLOSE int own = memfd_create("slotmem", MFD_CLOEXEC);
    struct stat status;
    return fstat(own, &status) == 0 &&
           status.st_dev == makedev(file->stx_dev_major, file->stx_dev_minor);
}

int proc_find_memfds(int process, int limit, proc_memfds *out) {
    AUTO_CLOSEDIR DIR *dir = file_open_dir(process, "fd");
    if (!dir)
        return failure(-errno);
    int looked = 0;
    for (struct dirent *found; looked < limit && (found = readdir(dir)); looked++) {
        char name[16];
        struct statx file;
        /* The name comes first, since asking any other file for its size could block. */
        if (proc_read_link(dirfd(dir), found->d_name, name, sizeof name) ||
            !text_after(name, "/memfd:") ||
            statx(dirfd(dir), found->d_name, AT_STATX_DONT_SYNC, STATX_INO | STATX_BLOCKS, &file) ||
            !file.stx_blocks || VEC_FIND(known, out, known->inode == file.stx_ino) ||
            !is_on_memfd_device(&file))
            continue;
        if (!VEC_ADD(out, (struct proc_memfd){file.stx_ino, (int64_t)file.stx_blocks * 512}))
            return -ENOMEM;
    }
    return looked;
}

int proc_open_live_thread(int process) {
    AUTO_CLOSEDIR DIR *threads = file_open_dir(process, "task");
    if (!threads)
        return failure(-errno);
    for (struct dirent *found; (found = readdir(threads));) {
        pid_t thread = pid_named(found->d_name);
        struct proc_stat stat;
        if (thread && proc_read_stat_of(dirfd(threads), thread, &stat) == 0 && !stat.zombie)
            return proc_open(dirfd(threads), thread);
    }
    return -ESRCH;
}

bool proc_is_alive(int proc, pid_t pid, uint64_t start_ticks) {
    struct proc_stat stat;
    return proc_read_stat_of(proc, pid, &stat) == 0 && stat.start_ticks == start_ticks &&
           (!stat.zombie || stat.threads > 1);
}

bool proc_has_ended(int proc, pid_t pid, uint64_t start_ticks) {
    struct proc_stat stat;
    int error = proc_read_stat_of(proc, pid, &stat);
    return error ? error == -ESRCH
                 : stat.start_ticks != start_ticks || (stat.zombie && stat.threads < 2);
}

bool proc_share_address_space(pid_t a, pid_t b) {
    return syscall(SYS_kcmp, a, b, KCMP_VM, 0, 0) == 0;
}

double proc_ticks_to_seconds(uint64_t ticks) {
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

int proc_hold(int proc, pid_t pid, uint64_t start_ticks) {
    int held = openat(proc, FORMAT("%d", pid), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (held < 0)
        return failure(-errno);
    struct proc_stat stat;
    int error = proc_read_stat(held, &stat);
    if (!error && stat.start_ticks == start_ticks)
        return held;
    close(held);
    return error ? error : -ESRCH;
}

int proc_signal(int held, int signal) {
    return syscall(SYS_pidfd_send_signal, held, signal, NULL, 0) < 0 ? -errno : 0;
}
