#include "linux/shm.h"

enum { SEGMENTS_LIMIT = 16 << 20, ENTRY_LIMIT = 10000, DEPTH_LIMIT = 4 };

enum {
    COLUMN_ID = 1,
    COLUMN_CREATOR = 4,
    COLUMN_ATTACHED = 6,
    COLUMN_CREATOR_UID = 9,
    COLUMN_DETACHED = 12,
    COLUMN_CHANGED,
    COLUMN_RESIDENT,
    COLUMN_SWAP,
    COLUMNS,
};

static bool parse_columns(const char *line, uint64_t column[COLUMNS]) {
    for (int i = 0; i < COLUMNS; i++) {
        line += strspn(line, " -");
        if (!text_digits(&line, &column[i]))
            return false;
    }
    return true;
}

int shm_parse_segments(char *text, shm_segments *out) {
    out->count = 0;
    for (char *line; (line = text_split(&text, '\n'));) {
        uint64_t column[COLUMNS];
        if (!parse_columns(line, column))
            continue;
        struct shm_segment segment = {
            .id = (int)column[COLUMN_ID],
            .creator = (pid_t)column[COLUMN_CREATOR],
            .uid = (uid_t)column[COLUMN_CREATOR_UID],
            .attached = column[COLUMN_ATTACHED],
            .resident_bytes = column[COLUMN_RESIDENT],
            .swap_bytes = column[COLUMN_SWAP],
            .detached_wall = column[COLUMN_DETACHED],
            .changed_wall = column[COLUMN_CHANGED],
        };
        if (!VEC_ADD(out, segment))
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
