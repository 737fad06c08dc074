#include "linux/shm.h"

#include <inttypes.h>

enum { SEGMENTS_LIMIT = 16 << 20, ENTRY_LIMIT = 10000, DEPTH_LIMIT = 4 };

/* The columns are: key, shmid, perms, size, cpid, lpid, nattch, uid, gid, cuid, cgid, atime, dtime,
 * ctime, rss and swap. */
static bool parse_segment(const char *line, struct shm_segment *out) {
    // NOLINTNEXTLINE(cert-err34-c): the kernel printed these numbers from types no wider
    return sscanf(line,
                  "%*s %d %*s %*s %d %*s %" SCNu64 " %*s %*s %u %*s %*s %" SCNu64 " %" SCNu64
                  " %" SCNu64 " %" SCNu64,
                  &out->id, &out->creator, &out->attached, &out->uid, &out->detached_wall,
                  &out->changed_wall, &out->resident_bytes, &out->swap_bytes) == 8;
}

int shm_parse_segments(char *text, shm_segments *out) {
    out->count = 0;
    for (char *line; (line = text_split(&text, '\n'));) {
        struct shm_segment segment;
        if (parse_segment(line, &segment) && !VEC_ADD(out, segment))
            return -ENOMEM;
    }
    return 0;
}

int shm_read_segments(int proc, shm_segments *out) {
    out->count = 0;
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(proc, "sysvipc/shm", SEGMENTS_LIMIT, &text);
    if (length < 0)
        return length == -ENOENT ? 0 : (int)length;
    return shm_parse_segments(text, out);
}

struct walk {
    dev_t device;
    int entries_left;
    shm_files *files;
};

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it
static int walk_dir(struct walk *walk, int parent, const char *name, int depth) {
    AUTO_CLOSEDIR DIR *dir = file_open_dir(parent, name);
    if (!dir)
        return 0;
    int descriptor = dirfd(dir);
    int error = 0;
    for (struct dirent *found; !error && walk->entries_left-- > 0 && (found = readdir(dir));) {
        struct stat status;
        if (text_equal(found->d_name, ".") || text_equal(found->d_name, "..") ||
            fstatat(descriptor, found->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            status.st_dev != walk->device)
            continue;
        if (S_ISDIR(status.st_mode) && depth < DEPTH_LIMIT)
            error = walk_dir(walk, descriptor, found->d_name, depth + 1);
        if (!S_ISREG(status.st_mode) || !status.st_uid || !status.st_blocks)
            continue;
        double bytes = (double)status.st_blocks * 512 / (double)status.st_nlink;
        if (!VEC_ADD(walk->files, (struct shm_file){status.st_uid, bytes, (double)status.st_mtime}))
            return -ENOMEM;
    }
    return error;
}

int shm_read_files(const char *dir, shm_files *out) {
    out->count = 0;
    struct stat status;
    if (stat(dir, &status) < 0)
        return -errno;
    return walk_dir(&(struct walk){status.st_dev, ENTRY_LIMIT, out}, AT_FDCWD, dir, 1);
}
