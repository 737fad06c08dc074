#include "linux/cgroup_cap.h"

/* v1 writes "no limit" as the largest multiple of a page. */
static const double NO_LIMIT_BYTES = 4e18;

/* Infinite for "no limit", and for a file that this cgroup does not have. */
static double read_number(int cgroup, const char *name) {
    char text[32];
    const char *at = text;
    uint64_t number;
    if (file_is_shortage(file_peek(cgroup, name, text, sizeof text)))
        return NAN;
    return text_digits(&at, &number) && (double)number < NO_LIMIT_BYTES ? (double)number : INFINITY;
}

/* What the kernel cannot drop, by the same reckoning as MemAvailable. */
static double read_held(int cgroup, bool v1) {
    char stat[8192];
    file_peek(cgroup, "memory.stat", stat, sizeof stat);
    double charged = read_number(cgroup, v1 ? "memory.usage_in_bytes" : "memory.current");
    double cache = text_field(stat, v1 ? "total_active_file" : "active_file") +
                   text_field(stat, v1 ? "total_inactive_file" : "inactive_file") +
                   fmax(text_field(stat, "slab_reclaimable"), 0);
    return isfinite(charged) ? at_least_zero(charged - cache) : NAN;
}

static struct cgroup_cap read_own_cap(const struct cgroup_tree *tree, const char *path) {
    AUTO_CLOSE int cgroup = cgroup_open(tree, path);
    if (cgroup < 0)
        return (struct cgroup_cap){NAN, file_is_shortage(cgroup) ? NAN : INFINITY, NAN};
    double max = read_number(cgroup, tree->v1 ? "memory.limit_in_bytes" : "memory.max");
    /* Past memory.high nothing is killed, but every job below it stalls. */
    double high = tree->v1 ? INFINITY : read_number(cgroup, "memory.high");
    double limit = isnan(max + high) ? NAN : fmin(max, high);
    if (!isfinite(limit))
        return (struct cgroup_cap){NAN, limit, NAN};
    return (struct cgroup_cap){limit, at_least_zero(limit - read_held(cgroup, tree->v1)), limit};
}

struct cgroup_cap cgroup_read_cap(const struct cgroup_tree *tree, const char *path) {
    struct cgroup_cap tightest = {NAN, INFINITY, NAN};
    /* The top is read too: in a container it has the container's limit. */
    for (size_t length = 0, end = strlen(path); length <= end; length++) {
        if (path[length] && path[length] != '/')
            continue;
        struct cgroup_cap cap = read_own_cap(tree, FORMAT("%.*s", length ? (int)length : 1, path));
        cap.least_limit_bytes = tightest.least_limit_bytes =
            fmin(cap.limit_bytes, tightest.least_limit_bytes);
        if (isnan(cap.room_bytes) || cap.room_bytes < tightest.room_bytes)
            tightest = cap;
    }
    return tightest;
}
