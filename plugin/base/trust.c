#include "base/trust.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_trusted_owner(const struct stat *status) {
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static bool others_can_write(const struct stat *status) {
    return (status->st_mode & S_IWOTH) || ((status->st_mode & S_IWGRP) && status->st_gid != 0);
}

bool trust_descriptor(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && has_trusted_owner(&status) && !others_can_write(&status);
}

/* Checks the path and each directory above it, cutting it down as it goes. */
static int check_upward(char *path, char *why, size_t size) {
    for (bool leaf = true; *path; leaf = false) {
        struct stat status;
        if (lstat(path, &status) < 0) {
            int error = errno;
            text_format(why, size, "%s: %s", path, strerror(error));
            return -error;
        }
        /* In a sticky directory, nobody can replace what is not theirs. */
        bool shielded = S_ISLNK(status.st_mode) || (!leaf && (status.st_mode & S_ISVTX));
        if (!has_trusted_owner(&status) || (others_can_write(&status) && !shielded)) {
            text_format(why, size, "others can write %s (owner %u, mode %04o)", path, status.st_uid,
                        status.st_mode & 07777);
            return -EPERM;
        }
        *strrchr(path, '/') = '\0';
    }
    return 0;
}

int file_check_trusted(const char *path, char *why, size_t size) {
    char walked[PATH_MAX];
    if (path[0] != '/' || !TEXT_COPY(walked, path)) {
        text_format(why, size, "%s is not an absolute path", path);
        return -EINVAL;
    }
    int error = check_upward(walked, why, size);
    if (error)
        return error;
    if (!realpath(path, walked)) {
        error = errno;
        text_format(why, size, "%s: %s", path, strerror(error));
        return -error;
    }
    return check_upward(walked, why, size);
}
