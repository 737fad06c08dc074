#include "linux/cgroup_limit.h"

/* v2 writes "no limit" as a word, and v1 as the largest multiple of a page. */
static const uint64_t NO_LIMIT = UINT64_C(1) << 62;

static int read_limit(int cgroup, const char *name, uint64_t *out) {
    char text[32];
    const char *at = text;
    ssize_t length = file_peek(cgroup, name, text, sizeof text);
    *out = NO_LIMIT;
    if (length < 0)
        return (int)length;
    return text_after(text, "max") || text_digits(&at, out) ? 0 : -EBADMSG;
}

static int write_limit(int cgroup, const char *name, uint64_t bytes) {
    char text[32];
    TEXT_FORMAT(text, "%llu\n", (unsigned long long)bytes);
    AUTO_CLOSE int file = file_open_regular(cgroup, name, O_WRONLY | O_TRUNC, 0);
    return file < 0 ? file : file_write_all(file, text, strlen(text));
}

int cgroup_raise_limit(int cgroup, bool v1, double bytes) {
    static const char WITH_SWAP[] = "memory.memsw.limit_in_bytes";
    const char *name = v1 ? "memory.limit_in_bytes" : "memory.max";
    uint64_t limit;
    uint64_t with_swap;
    int error = read_limit(cgroup, name, &limit);
    if (error || limit >= NO_LIMIT || !(bytes > (double)limit && bytes < (double)NO_LIMIT))
        return error;
    /* v1 refuses a limit above that of RAM and swap together, so that one goes first. */
    if (v1 && read_limit(cgroup, WITH_SWAP, &with_swap) == 0 && with_swap < NO_LIMIT)
        error = write_limit(cgroup, WITH_SWAP, with_swap + ((uint64_t)bytes - limit));
    return error ? error : write_limit(cgroup, name, (uint64_t)bytes);
}
