#include "base/trust.h"

#include <acl/libacl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static bool is_trusted_user(uid_t user) {
    return user == 0 || user == geteuid();
}

/* The group root is trusted as root is. */
static bool lets_others_write(acl_entry_t entry, gid_t own_group) {
    acl_tag_t tag;
    acl_permset_t permissions;
    if (acl_get_tag_type(entry, &tag) < 0 || acl_get_permset(entry, &permissions) < 0)
        return true;
    if (acl_get_perm(permissions, ACL_WRITE) == 0)
        return false;
    if (tag != ACL_USER && tag != ACL_GROUP)
        return tag == ACL_GROUP_OBJ && own_group != 0;
    id_t *id = acl_get_qualifier(entry);
    bool trusted = id && (tag == ACL_USER ? is_trusted_user(*id) : *id == 0);
    if (id)
        acl_free(id);
    return !trusted;
}

/* It looks at the path, or at the open file if that is NULL. */
static bool others_can_write(const struct stat *status, const char *path, int file) {
    /* The group's bits are also the mask of an ACL, so without S_IWGRP no entry in one can write.
     */
    if ((status->st_mode & S_IWOTH) || !(status->st_mode & S_IWGRP))
        return status->st_mode & S_IWOTH;
    acl_t acl = path ? acl_get_file(path, ACL_TYPE_ACCESS) : acl_get_fd(file);
    if (!acl)
        return errno == ENOMEM || status->st_gid != 0;
    bool writable = false;
    acl_entry_t entry;
    for (int which = ACL_FIRST_ENTRY; acl_get_entry(acl, which, &entry) == 1;
         which = ACL_NEXT_ENTRY)
        writable |= lets_others_write(entry, status->st_gid);
    acl_free(acl);
    return writable;
}

bool trust_descriptor(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && is_trusted_user(status.st_uid) &&
           !others_can_write(&status, NULL, file);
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
        const char *next = rest + strspn(rest, "/");
        shared = !link && others_can_write(&status, here, -1);
        /* In a sticky directory, nobody can replace what is not theirs. */
        if (!is_trusted_user(status.st_uid) || (shared && !(*next && (status.st_mode & S_ISVTX)))) {
            text_format(why, size, "others can write %s (owner %u, mode %04o%s)", here,
                        status.st_uid, status.st_mode & 07777,
                        acl_extended_file_nofollow(here) == 1 ? ", with an ACL" : "");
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
