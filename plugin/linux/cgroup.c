#include "linux/cgroup.h"

#include "base/trust.h"
#include "linux/proc_parse.h"

#include <libgen.h>

/* v2 writes "no limit" as a word, and v1 as the largest multiple of a page. */
static const double NO_LIMIT_BYTES = 4e18;

struct cgroup_tree cgroup_find_tree(const char *root, const struct mounts *mounts) {
    VEC_EACH (mount, &mounts->list) {
        struct cgroup_tree tree = {.found = true, .v1 = text_equal(mount->type, "cgroup")};
        if ((!tree.v1 && !text_equal(mount->type, "cgroup2")) ||
            !TEXT_FORMAT(tree.dir, "%s%s", root, mount->point) || !TEXT_COPY(tree.top, mount->root))
            continue;
        char controllers[256] = "";
        if (!tree.v1)
            file_peek(AT_FDCWD, FORMAT("%s/cgroup.controllers", tree.dir), controllers,
                      sizeof controllers);
        const char *list = tree.v1 ? mount->options : controllers;
        if (text_lists(list, strlen(list), "memory"))
            return tree;
    }
    return (struct cgroup_tree){0};
}

int cgroup_open(const struct cgroup_tree *tree, const char *path) {
    const char *rest = tree->found ? path_below(path, tree->top) : NULL;
    if (!rest || strstr(rest, "/.."))
        return -ENOENT;
    int cgroup = open(FORMAT("%s%s", tree->dir, rest), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return cgroup < 0 ? -errno : cgroup;
}

int cgroup_made_by_root(const struct cgroup_tree *tree, const char *path) {
    char above[PATH_MAX];
    TEXT_COPY(above, path);
    AUTO_CLOSE int parent = cgroup_open(tree, dirname(above));
    return parent < 0 ? parent : trust_descriptor(parent);
}

bool cgroup_is_empty(const struct cgroup_tree *tree, const char *path) {
    AUTO_CLOSE int cgroup = cgroup_open(tree, path);
    char text[64];
    ssize_t length =
        file_peek(cgroup, tree->v1 ? "cgroup.procs" : "cgroup.events", text, sizeof text);
    return tree->v1 ? length == 0 : text_field(text, "populated") == 0;
}

static void parse_kernel(const char *text, struct cgroup_memory *out) {
    out->kernel_cache_bytes = fmax(text_field(text, "slab_reclaimable"), 0);
    /* The sum is there from Linux 5.18. What zswap holds counts as swapped. */
    double sum =
        text_field(text, "kernel") - out->kernel_cache_bytes - fmax(text_field(text, "zswap"), 0);
    double parts = text_field(text, "kernel_stack") + text_field(text, "slab_unreclaimable") +
                   fmax(text_field(text, "pagetables"), 0);
    out->kernel_bytes = fmax(sum, parts) + text_field(text, "sock");
}

/* v1 counts neither huge page faults nor reclaim, so these are unknown there. */
static void parse_paging(const char *text, bool v1, struct cgroup_memory *out) {
    double faults = v1 ? NAN : text_field(text, "pgfault");
    out->faulted_bytes = proc_faulted_bytes(faults, fmax(text_field(text, "thp_fault_alloc"), 0));
    out->reclaimed_bytes = text_field(text, "pgsteal") * getpagesize();
    out->swapped_in_bytes = text_field(text, "workingset_refault_anon") * getpagesize();
    out->refaulted_bytes =
        text_field(text, "workingset_refault_file") * getpagesize() + out->swapped_in_bytes;
}

bool cgroup_parse_stat(const char *text, bool v1, struct cgroup_memory *out) {
    parse_kernel(text, out);
    parse_paging(text, v1, out);
    out->anon_bytes = text_field(text, v1 ? "total_rss" : "anon");
    out->shmem_bytes = text_field(text, v1 ? "total_shmem" : "shmem");
    /* The kernel counts shared memory as cache, though it cannot drop it. */
    out->cache_bytes =
        at_least_zero(text_field(text, v1 ? "total_cache" : "file") - out->shmem_bytes);
    /* Locked pages of every kind are unevictable. The files' are those on neither file list. */
    double droppable = text_field(text, v1 ? "total_active_file" : "active_file") +
                       text_field(text, v1 ? "total_inactive_file" : "inactive_file");
    out->locked_bytes = fmin(fmax(text_field(text, v1 ? "total_unevictable" : "unevictable"), 0),
                             fmax(out->cache_bytes - droppable, 0));
    out->cache_bytes -= out->locked_bytes;
    double mapped = text_field(text, v1 ? "total_mapped_file" : "file_mapped");
    out->mapped_bytes = fmax(mapped - out->shmem_bytes - out->locked_bytes, 0);
    out->dirty_bytes = fmax(text_field(text, v1 ? "total_dirty" : "file_dirty"), 0);
    /* A page can be in RAM and in swap at once. While it is mapped it counts as used; once it is
     * not, only the lists' sizes show it, and it counts as swapped. */
    double listed = text_field(text, v1 ? "total_active_anon" : "active_anon") +
                    text_field(text, v1 ? "total_inactive_anon" : "inactive_anon");
    double unmapped = fmax(listed - out->anon_bytes - out->shmem_bytes, 0);
    double swapped = text_field(text, "total_swap");
    double in_both = fmax(text_field(text, "swapcached"), 0);
    out->swap_bytes =
        v1 ? swapped + (swapped > 0 ? unmapped : 0)
           : at_least_zero(out->swap_charged_bytes - in_both + fmin(unmapped, in_both));
    return !isnan(out->anon_bytes + out->shmem_bytes);
}

int cgroup_read_bytes(int cgroup, const char *name, double *out) {
    char text[32];
    const char *at = text;
    uint64_t number;
    ssize_t length = file_peek(cgroup, name, text, sizeof text);
    bool is_number = text_digits(&at, &number);
    *out = is_number && (double)number < NO_LIMIT_BYTES ? (double)number : NAN;
    if (length < 0)
        return (int)length;
    return is_number || text_after(text, "max") ? 0 : -EBADMSG;
}

static bool counters_agree(int cgroup, int child, const char *name) {
    double whole;
    double part;
    cgroup_read_bytes(cgroup, name, &whole);
    cgroup_read_bytes(child, name, &part);
    return whole - part < CGROUP_LAG_BYTES;
}

/* From Linux 6.16, memory.stat is often up to two seconds old in a cgroup that has a child, and not
 * in the child. Returns the only child, if all of the memory is that one's. Otherwise -1. */
static int open_heir(int cgroup) {
    struct stat status;
    bool has_one = fstat(cgroup, &status) == 0 && status.st_nlink == 3;
    AUTO_CLOSEDIR DIR *dir = has_one ? file_open_dir(cgroup, ".") : NULL;
    for (struct dirent *found; dir && (found = readdir(dir));) {
        if (found->d_type != DT_DIR || found->d_name[0] == '.')
            continue;
        int child = openat(cgroup, found->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (counters_agree(cgroup, child, "memory.current") &&
            counters_agree(cgroup, child, "memory.peak"))
            return child;
        file_close(&child);
    }
    return -1;
}

int cgroup_read_stat(int cgroup, bool v1, struct cgroup_memory *out) {
    char text[8192];
    AUTO_CLOSE int heir = v1 ? -1 : open_heir(cgroup);
    int source = heir;
    ssize_t length = heir < 0 ? heir : file_peek(heir, "memory.stat", text, sizeof text);
    if (length < 0)
        length = file_peek(source = cgroup, "memory.stat", text, sizeof text);
    if (length < 0)
        return length == -ENODEV ? -ENOENT : (int)length;
    struct stat status;
    out->stat_inode = fstat(source, &status) < 0 ? 0 : status.st_ino;
    cgroup_read_bytes(cgroup, "memory.swap.current", &out->swap_charged_bytes);
    return cgroup_parse_stat(text, v1, out) ? 0 : -EBADMSG;
}

static void read_limit(int cgroup, bool v1, struct cgroup_memory *out) {
    double high = NAN;
    cgroup_read_bytes(cgroup, v1 ? "memory.limit_in_bytes" : "memory.max", &out->limit_bytes);
    if (!v1 && !isnan(out->limit_bytes))
        cgroup_read_bytes(cgroup, "memory.high", &high);
    out->uses_high = !isnan(high);
}

int cgroup_read(const struct cgroup_tree *tree, const char *path, struct cgroup_memory *out) {
    AUTO_CLOSE int cgroup = cgroup_open(tree, path);
    if (cgroup < 0)
        return cgroup;
    struct stat status;
    /* The peak comes first, so that cache which grows meanwhile cannot pass for a spike. */
    cgroup_read_bytes(cgroup, tree->v1 ? "memory.max_usage_in_bytes" : "memory.peak",
                      &out->peak_bytes);
    int error = cgroup_read_stat(cgroup, tree->v1, out);
    if (error || fstat(cgroup, &status) < 0)
        return error ? error : -EBADMSG;
    out->inode = status.st_ino;
    out->owner = status.st_uid;
    read_limit(cgroup, tree->v1, out);

    char text[512];
    file_peek(cgroup, tree->v1 ? "memory.oom_control" : "memory.events", text, sizeof text);
    out->oom_kills = text_field(text, "oom_kill");
    out->limit_hits = text_field(text, "max");
    out->ooms = text_field(text, "oom");
    out->limit_ooms = 0;
    if (out->oom_kills > 0 && file_peek(cgroup, "memory.events.local", text, sizeof text) > 0)
        out->limit_ooms = text_field(text, "oom");
    file_peek(cgroup, "memory.pressure", text, sizeof text);
    out->stall_ratio = proc_parse_pressure(text);
    return 0;
}
