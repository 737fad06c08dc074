#include "linux/mounts.h"

#include "linux/proc.h"

#include <linux/magic.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

enum { MOUNTINFO_LIMIT = 4 << 20 };

/* The kernel writes a blank as \040. */
static char *unescape(char *path) {
    char *out = path;
    for (const char *in = path; *in; out++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return path;
}

static bool parse_line(char *line, struct mount *out) {
    char *head[5];
    for (size_t i = 0; i < COUNT_OF(head); i++)
        if (!(head[i] = text_split(&line, ' ')))
            return false;
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    char *deleted = strstr(head[3], "//deleted");
    if (deleted)
        *deleted = '\0';
    *out = (struct mount){head[2], unescape(head[3]), unescape(head[4]), .deleted = deleted};
    out->type = text_split(&tail, ' ');
    out->source = text_split(&tail, ' ');
    out->options = tail;
    return out->type;
}

int mounts_parse(char *text, struct mounts *out) {
    *out = (struct mounts){.text = text};
    for (char *line; (line = text_split(&text, '\n'));) {
        struct mount mount;
        if (parse_line(line, &mount) && !VEC_ADD(&out->list, mount))
            return -ENOMEM;
    }
    return 0;
}

int mounts_read(int process, struct mounts *out) {
    char *text;
    ssize_t length = file_load(process, "mountinfo", MOUNTINFO_LIMIT, &text);
    if (length < 0) /* An exiting process answers EINVAL. */
        return length == -ENOENT || length == -EINVAL ? -ESRCH : (int)length;
    return mounts_parse(text, out);
}

int mounts_read_own(int proc, struct mounts *out) {
    AUTO_CLOSE int self = openat(proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return self < 0 ? -errno : mounts_read(self, out);
}

void mounts_free(struct mounts *mounts) {
    free(mounts->text);
    mounts->text = NULL;
    VEC_FREE(&mounts->list);
}

const char *path_below(const char *path, const char *dir) {
    if (text_equal(dir, "/"))
        return text_equal(path, "/") ? "" : path;
    const char *rest = text_after(path, dir);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

const struct mount *mounts_holding(const struct mounts *mounts, const char *path) {
    const struct mount *best = NULL;
    VEC_EACH (mount, &mounts->list)
        if (path_below(path, mount->point) &&
            (!best || strlen(mount->point) >= strlen(best->point)))
            best = mount;
    return best;
}

int mounts_namespace(int process, uint64_t *out) {
    char link[64];
    int error = proc_read_link(process, "ns/mnt", link, sizeof link);
    if (error)
        return error;
    const char *number = text_after(link, "mnt:[");
    return number && text_digits(&number, out) ? 0 : -EBADMSG;
}

int mounts_built_by_root(int proc, int process) {
    struct stat ours;
    struct stat theirs;
    AUTO_CLOSE int namespace = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    if (namespace < 0)
        return errno == ENOENT ? -ESRCH : -errno;
    AUTO_CLOSE int owner = ioctl(namespace, NS_GET_USERNS);
    if (owner < 0 && errno != ENOTTY)
        return errno == EPERM ? 0 : -errno;
    /* Where the kernel cannot name the owner, the process's own user namespace stands in. */
    if ((owner < 0 ? fstatat(process, "ns/user", &theirs, 0) : fstat(owner, &theirs)) < 0 ||
        fstatat(proc, "self/ns/user", &ours, 0) < 0)
        return -errno;
    return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* A root that the job chose may be a FUSE mount that never answers. So this holds the root first,
 * and then makes sure that it is the top of the namespace that HTCondor built. */
static int open_inside(int proc, int process, uint64_t namespace, const char *container_device,
                       const char *path) {
    AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);
    if (root < 0)
        return errno == ENOENT ? -ESRCH : -errno;
    char top[8];
    uint64_t actual;
    if (mounts_namespace(process, &actual) || actual != namespace ||
        proc_read_link(proc, FORMAT("self/fd/%d", root), top, sizeof top) || !text_equal(top, "/"))
        return -EXDEV;
    struct statx theirs;
    struct statx ours;
    if (statx(root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &theirs) < 0 ||
        statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, 0, &ours) < 0)
        return -errno;
    struct formatted device = text_formatted("%u:%u", theirs.stx_dev_major, theirs.stx_dev_minor);
    if (!text_equal(device.text, container_device) &&
        !text_equal(device.text, FORMAT("%u:%u", ours.stx_dev_major, ours.stx_dev_minor)))
        return -EXDEV;
    int dir = openat(root, path + 1, O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 ? -errno : dir;
}

int mounts_owner(int proc, int process, uint64_t namespace, const struct mounts *its,
                 const char *path, uid_t *out) {
    const struct mount *top = mounts_holding(its, "/");
    AUTO_CLOSE int dir = open_inside(proc, process, namespace, top ? top->device : "", path);
    return dir < 0 ? dir : file_owner(dir, "", out);
}

int mounts_private_shm(int proc, int process, uint64_t namespace, int64_t *out) {
    AUTO_CLOSE int shm = open_inside(proc, process, namespace, "", "/dev/shm");
    struct stat theirs;
    struct stat ours;
    struct statfs usage;
    if (shm < 0 || fstat(shm, &theirs) < 0 || fstatfs(shm, &usage) < 0 ||
        stat("/dev/shm", &ours) < 0)
        return shm < 0 ? shm : -errno;
    if (usage.f_type != TMPFS_MAGIC || theirs.st_dev == ours.st_dev)
        return -EXDEV;
    *out = (int64_t)((usage.f_blocks - usage.f_bfree) * (uint64_t)usage.f_bsize);
    return 0;
}
