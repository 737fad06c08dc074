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

int cgroup_read_limits(int cgroup, bool v1, struct cgroup_limits *out) {
    *out = (struct cgroup_limits){.high_bytes = INFINITY};
    int error = read_limit(cgroup, max_file(v1), &out->max_bytes);
    if (!error && !v1)
        error = read_limit(cgroup, "memory.high", &out->high_bytes);
    if (error)
        return error;
    double charged;
    struct cgroup_memory memory;
    error = cgroup_read_stat(cgroup, v1, &memory);
    if (!error)
        error = read_limit(cgroup, v1 ? "memory.usage_in_bytes" : "memory.current", &charged);
    if (error)
        return error;
    out->held_bytes = fmax(charged - memory.cache_bytes - memory.kernel_cache_bytes, 0);
    out->proven_bytes =
        fmin(out->held_bytes, memory.anon_bytes + memory.shmem_bytes + memory.locked_bytes +
                                  fmax(memory.kernel_bytes, 0));
    out->swap_bytes = fmax(memory.swap_bytes, 0);
    return 0;
}

static int write_number(int cgroup, const char *name, double number) {
    struct formatted line = text_formatted("%.0f\n", floor(number));
    const char *text = isinf(number) ? "max\n" : line.text;
    AUTO_CLOSE int file = file_open_regular(cgroup, name, O_WRONLY | O_TRUNC, 0);
    return file < 0 ? file : file_write_all(file, text, strlen(text));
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

int cgroup_set_frozen(int cgroup, bool frozen) {
    return write_number(cgroup, "cgroup.freeze", frozen);
}

bool cgroup_is_frozen(int cgroup) {
    char text[8];
    return file_peek(cgroup, "cgroup.freeze", text, sizeof text) < 0 || text[0] != '0';
}

static int give_to_group(int cgroup, const char *name, gid_t group) {
    struct stat file;
    bool failed = fstatat(cgroup, name, &file, 0) < 0 ||
                  (file.st_gid != group && fchownat(cgroup, name, (uid_t)-1, group, 0) < 0) ||
                  (!(file.st_mode & S_IWGRP) && fchmodat(cgroup, name, 0664, 0) < 0);
    return failed ? -errno : 0;
}

int cgroup_delegate_limits(int cgroup, bool v1, gid_t group) {
    int error = give_to_group(cgroup, max_file(v1), group);
    if (!error)
        error = give_to_group(cgroup, v1 ? WITH_SWAP : "memory.high", group);
    if (v1)
        return error == -ENOENT ? 0 : error;
    return error ? error : give_to_group(cgroup, "cgroup.freeze", group);
}
