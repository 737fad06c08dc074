#include "linux/cgroup.h"

#include "linux/proc_parse.h"

#include <libgen.h>

/* v1 writes "no limit" as the largest multiple of a page. */
static const double NO_LIMIT_BYTES = 4e18;

struct cgroup_tree cgroup_find_tree(const char *root, const struct mounts *mounts) {
    VEC_EACH (mount, &mounts->list) {
        struct cgroup_tree tree = {.found = true, .v1 = text_equal(mount->type, "cgroup")};
        if ((!tree.v1 && !text_equal(mount->type, "cgroup2")) ||
            !TEXT_FORMAT(tree.dir, "%s%s", root, mount->point) || !TEXT_COPY(tree.top, mount->root))
            continue;
        char path[PATH_MAX];
        char controllers[256] = "";
        TEXT_FORMAT(path, "%s/cgroup.controllers", tree.dir);
        if (!tree.v1)
            file_peek(AT_FDCWD, path, controllers, sizeof controllers);
        const char *list = tree.v1 ? mount->options : controllers;
        if (text_lists(list, strlen(list), "memory"))
            return tree;
    }
    return (struct cgroup_tree){0};
}

int cgroup_open(const struct cgroup_tree *tree, const char *path) {
    const char *rest = tree->found ? path_below(path, tree->top) : NULL;
    char dir[PATH_MAX];
    if (!rest || strstr(rest, "/..") || !TEXT_FORMAT(dir, "%s%s", tree->dir, rest))
        return -ENOENT;
    int cgroup = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return cgroup < 0 ? -errno : cgroup;
}

int cgroup_made_by_root(const struct cgroup_tree *tree, const char *path) {
    char above[PATH_MAX];
    TEXT_COPY(above, path);
    AUTO_CLOSE int parent = cgroup_open(tree, dirname(above));
    struct stat status;
    if (parent < 0 || fstat(parent, &status) < 0)
        return parent < 0 ? parent : -errno;
    return (status.st_uid == 0 || status.st_uid == geteuid()) && !(status.st_mode & S_IWOTH) &&
           (status.st_gid == 0 || !(status.st_mode & S_IWGRP));
}

bool cgroup_is_empty(const struct cgroup_tree *tree, const char *path) {
    AUTO_CLOSE int cgroup = cgroup_open(tree, path);
    char text[64];
    ssize_t length =
        file_peek(cgroup, tree->v1 ? "cgroup.procs" : "cgroup.events", text, sizeof text);
    return tree->v1 ? length == 0 : text_field(text, "populated") == 0;
}

static double field(const char *text, const char *key) {
    int64_t number = text_field(text, key);
    return number < 0 ? NAN : (double)number;
}

bool cgroup_parse_stat(const char *text, bool v1, struct cgroup_memory *out) {
    out->anon_bytes = field(text, v1 ? "total_rss" : "anon");
    out->shmem_bytes = field(text, v1 ? "total_shmem" : "shmem");
    /* The kernel counts shared memory as cache, though it cannot drop it. */
    out->cache_bytes = at_least_zero(field(text, v1 ? "total_cache" : "file") - out->shmem_bytes);
    /* A page can be in RAM and in swap at once. While it is mapped it counts as used; once it is
     * not, only the lists' sizes show it, and it counts as swapped. */
    double listed = field(text, v1 ? "total_active_anon" : "active_anon") +
                    field(text, v1 ? "total_inactive_anon" : "inactive_anon");
    double unmapped = fmax(listed - out->anon_bytes - out->shmem_bytes, 0);
    double swapped = field(text, "total_swap");
    double in_both = fmax(field(text, "swapcached"), 0);
    out->swap_bytes = v1 ? swapped + (swapped > 0 ? unmapped : 0)
                         : at_least_zero(out->swap_bytes - in_both + fmin(unmapped, in_both));
    return !isnan(out->anon_bytes + out->shmem_bytes);
}

static double read_number(int cgroup, const char *name) {
    char text[32];
    const char *at = text;
    uint64_t number;
    file_peek(cgroup, name, text, sizeof text);
    return text_digits(&at, &number) && (double)number < NO_LIMIT_BYTES ? (double)number : NAN;
}

int cgroup_read(const struct cgroup_tree *tree, const char *path, struct cgroup_memory *out) {
    AUTO_CLOSE int cgroup = cgroup_open(tree, path);
    if (cgroup < 0)
        return cgroup;
    struct stat status;
    char text[8192];
    ssize_t length = file_peek(cgroup, "memory.stat", text, sizeof text);
    if (length < 0)
        return length == -ENODEV ? -ENOENT : (int)length;
    out->swap_bytes = tree->v1 ? NAN : read_number(cgroup, "memory.swap.current");
    if (fstat(cgroup, &status) < 0 || !cgroup_parse_stat(text, tree->v1, out))
        return -EBADMSG;
    out->inode = status.st_ino;
    out->owner = status.st_uid;
    out->limit_bytes = read_number(cgroup, tree->v1 ? "memory.limit_in_bytes" : "memory.max");

    file_peek(cgroup, tree->v1 ? "memory.oom_control" : "memory.events", text, sizeof text);
    out->oom_kills = field(text, "oom_kill");
    file_peek(cgroup, "memory.pressure", text, sizeof text);
    out->stall_ratio = proc_parse_pressure(text);
    return 0;
}
