#include "linux/cgroup_limit.h"

#include "linux/cgroup.h"

static const char WITH_SWAP[] = "memory.memsw.limit_in_bytes";

static const char *max_file(bool v1) {
    return v1 ? "memory.limit_in_bytes" : "memory.max";
}

static int read_limit(int cgroup, const char *name, double *out) {
    int error = cgroup_read_bytes(cgroup, name, out);
    *out = isnan(*out) ? INFINITY : *out;
    return error == -ENODEV ? -ENOENT : error;
}

static void read_activity(int cgroup, const struct cgroup_memory *memory,
                          struct cgroup_limits *out) {
    char text[256];
    file_peek(cgroup, "memory.events", text, sizeof text);
    out->hits = fmax(text_field(text, "high") + text_field(text, "max"), 0);
    out->refaulted_bytes = fmax(memory->refaulted_bytes, 0);
    file_peek(cgroup, "pids.current", text, sizeof text);
    out->tasks = strtod(text, NULL);
}

int cgroup_read_limits(int cgroup, bool v1, struct cgroup_limits *out) {
    *out = (struct cgroup_limits){.high_bytes = INFINITY};
    int error = read_limit(cgroup, max_file(v1), &out->max_bytes);
    if (!error && !v1)
        error = read_limit(cgroup, "memory.high", &out->high_bytes);
    if (error)
        return error;
    struct cgroup_memory memory;
    error = cgroup_read_stat(cgroup, v1, &memory);
    if (!error)
        error = read_limit(cgroup, v1 ? "memory.usage_in_bytes" : "memory.current",
                           &out->charged_bytes);
    if (error)
        return error;
    out->held_bytes = fmax(out->charged_bytes - memory.cache_bytes - memory.kernel_cache_bytes, 0);
    out->mapped_bytes = memory.mapped_bytes;
    out->swap_bytes = fmax(memory.swap_bytes, 0);
    if (!v1)
        read_activity(cgroup, &memory, out);
    return 0;
}

double cgroup_cpu_seconds(int cgroup) {
    char text[64];
    file_peek(cgroup, "cpu.stat", text, sizeof text);
    return text_field(text, "usage_usec") / 1e6;
}

/* With O_NONBLOCK, a new kernel would set a limit and leave the memory above it where it is. */
static int write_number(int cgroup, const char *name, double number) {
    struct formatted line = text_formatted("%.0f\n", floor(number));
    const char *text = isinf(number) ? "max\n" : line.text;
    AUTO_CLOSE int file = openat(cgroup, name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    return file < 0 ? -errno : file_write_all(file, text, strlen(text));
}

int cgroup_set_max(int cgroup, bool v1, double bytes) {
    double limit = NAN;
    double with_swap = INFINITY;
    if (v1 && read_limit(cgroup, max_file(v1), &limit) == 0)
        read_limit(cgroup, WITH_SWAP, &with_swap);
    if (isinf(with_swap))
        return write_number(cgroup, max_file(v1), bytes);
    /* v1 refuses a limit above that of RAM and swap together, which decides the order. */
    int error = bytes < limit ? write_number(cgroup, max_file(v1), bytes) : 0;
    if (!error)
        error = write_number(cgroup, WITH_SWAP, with_swap + bytes - limit);
    return error ? error : write_number(cgroup, max_file(v1), bytes);
}

int cgroup_set_high(int cgroup, double bytes) {
    return write_number(cgroup, "memory.high", bytes);
}

int cgroup_thaw(int cgroup) {
    return write_number(cgroup, "cgroup.freeze", 0);
}

int cgroup_delegate_high(int cgroup, gid_t group) {
    bool failed = fchownat(cgroup, "memory.high", (uid_t)-1, group, 0) < 0 ||
                  fchmodat(cgroup, "memory.high", 0664, 0) < 0;
    return failed ? -errno : 0;
}

bool cgroup_high_is_delegated(int cgroup) {
    struct stat file;
    return fstatat(cgroup, "memory.high", &file, 0) == 0 && file.st_mode & S_IWGRP;
}
