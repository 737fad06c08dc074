#include "base/trust.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static const char ACL[] = "system.posix_acl_access";

static bool has_trusted_owner(const struct stat *status) {
    return status->st_uid == 0 || status->st_uid == geteuid();
}

/* The group's bits are also the mask of an ACL, so without S_IWGRP no entry in one can write.
 * The group root is trusted as root is. */
static bool others_can_write(const struct stat *status, bool without_acl) {
    return (status->st_mode & S_IWOTH) ||
           ((status->st_mode & S_IWGRP) && !(without_acl && status->st_gid == 0));
}

bool trust_descriptor(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && has_trusted_owner(&status) &&
           !others_can_write(&status, fgetxattr(file, ACL, NULL, 0) < 0);
}

static int fail(int error, const char *path, char *why, size_t size) {
    text_format(why, size, "%s: %s", path, strerror(error));
    return -error;
}

/* Follows the path as the kernel does, one component at a time, and checks all that it passes.
 * `here` never holds a link, and only its last component is still unchecked. */
int trust_path(const char *path, char *why, size_t size) {
    char here[PATH_MAX] = "/";
    char rest[PATH_MAX];
    if (path[0] != '/' || !TEXT_COPY(rest, path)) {
        text_format(why, size, "%s is not an absolute path", path);
        return -EINVAL;
    }
    bool shared = false; /* Others can create files in the directory above. */
    for (int links = 0; links <= MAX_LINKS;) {
        struct stat status;
        if (lstat(here, &status) < 0) {
            if (errno != ENOENT || !shared)
                return fail(errno, path, why, size);
            text_format(why, size, "%s is missing, and others can create it", here);
            return -EPERM;
        }
        bool link = S_ISLNK(status.st_mode);
        bool acl = (status.st_mode & S_IWGRP) && lgetxattr(here, ACL, NULL, 0) >= 0;
        const char *next = rest + strspn(rest, "/");
        shared = !link && others_can_write(&status, !acl);
        /* In a sticky directory, nobody can replace what is not theirs. */
        if (!has_trusted_owner(&status) || (shared && !(*next && (status.st_mode & S_ISVTX)))) {
            text_format(why, size, "others can write %s (owner %u, mode %04o%s)", here,
                        status.st_uid, status.st_mode & 07777, acl ? ", with an ACL" : "");
            return -EPERM;
        }
        size_t length = strcspn(next, "/");
        char ahead[PATH_MAX] = "";
        if (link) {
            links++;
            if (readlink(here, ahead, sizeof ahead - 1) < 0)
                return fail(errno, path, why, size);
            length = 0;
            (ahead[0] == '/' ? here : strrchr(here, '/'))[1] = '\0';
        } else if (!length) {
            return 0;
        }
        /* Since `here` has no link in it, the kernel resolves "." and ".." to what was checked. */
        if (!TEXT_APPEND(here, "%s%.*s", strrchr(here, '/')[1] ? "/" : "", (int)length, next) ||
            !TEXT_APPEND(ahead, "/%s", next + length))
            return fail(ENAMETOOLONG, path, why, size);
        TEXT_COPY(rest, ahead);
    }
    return fail(ELOOP, path, why, size);
}
