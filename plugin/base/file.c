#include "base/file.h"

#include "base/trust.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* So many processes can replace one file at once. */
enum { MAX_DRAFTS = 64 };

void file_close(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

void file_close_dir(DIR **dir) {
    if (*dir)
        closedir(*dir);
}

void file_free(void *pointer_address) {
    void *pointer;
    memcpy(&pointer, pointer_address, sizeof pointer);
    free(pointer);
}

bool file_is_shortage(ssize_t error) {
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EAGAIN;
}

const char *file_problem(ssize_t error) {
    switch (-error) {
    case EINVAL:
    case ELOOP:
        return "not a regular file";
    case EFBIG:
        return "larger than slotmem reads";
    case EACCES:
        return geteuid() ? "permission denied; run it as root" : strerror(EACCES);
    case EPERM:
        return "others can write that directory";
    default:
        return strerror((int)-error);
    }
}

ssize_t file_peek(int dir, const char *name, char *out, size_t size) {
    out[0] = '\0';
    AUTO_CLOSE int file = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t length = file < 0 ? -1 : read(file, out, size - 1);
    if (length < 0)
        return -errno;
    out[length] = '\0';
    return length;
}

int file_open_regular(int dir, const char *name, int flags, mode_t mode) {
    int file = openat(dir, name, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW, mode);
    if (file < 0)
        return -errno;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        return file;
    close(file);
    return -EINVAL;
}

DIR *file_open_dir(int parent, const char *name) {
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!dir && descriptor >= 0) {
        close(descriptor);
        errno = ENOMEM;
    }
    return dir;
}

ssize_t file_load(int dir, const char *name, size_t limit, char **out) {
    *out = NULL;
    AUTO_CLOSE int file = file_open_regular(dir, name, O_RDONLY, 0);
    if (file < 0)
        return file;
    struct stat status;
    if (fstat(file, &status) == 0 && (size_t)status.st_size > limit)
        return -EFBIG;
    /* The kernel's own files have no size, so the buffer grows as they are read. */
    AUTO_FREE char *text = NULL;
    for (size_t length = 0, room = 0; length <= limit;) {
        if (length + 1 >= room) {
            room = room ? room * 2 : 8192;
            char *larger = realloc(text, room);
            if (!larger)
                return -ENOMEM;
            text = larger;
        }
        ssize_t got = read(file, text + length, room - length - 1);
        if (got < 0)
            return -errno;
        if (got == 0) {
            text[length] = '\0';
            *out = text;
            text = NULL;
            return (ssize_t)length;
        }
        length += (size_t)got;
    }
    return -EFBIG;
}

int file_owner(int dir, const char *name, uid_t *out) {
    struct statx status;
    if (statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_UID,
              &status) < 0)
        return -errno;
    if (!S_ISDIR(status.stx_mode))
        return -ENOTDIR;
    *out = status.stx_uid;
    return 0;
}

int file_write_all(int descriptor, const char *text, size_t length) {
    while (length) {
        ssize_t written = write(descriptor, text, length);
        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            text += written;
            length -= (size_t)written;
        }
    }
    return 0;
}

/* Some file systems cannot sync a directory, and say so with EINVAL. */
static int sync_descriptor(int descriptor) {
    return fsync(descriptor) < 0 && errno != EINVAL ? -errno : 0;
}

int file_make_dir(const char *dir) {
    if (mkdir(dir, 0755) < 0)
        return errno == EEXIST ? 0 : -errno;
    chmod(dir, 0755); /* Whatever the umask: ordinary users read the snapshot. */
    AUTO_CLOSE int parent = open(FORMAT("%s/..", dir), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return parent < 0 ? -errno : sync_descriptor(parent);
}

int file_own_dir(const char *dir) {
    file_make_dir(dir);
    int opened = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0)
        return -errno;
    if (trust_descriptor(opened))
        return opened;
    close(opened);
    return -EPERM;
}

/* collectd and HTCondor both pass over a name that starts with a dot. */
static struct formatted draft_name(const char *name, int number) {
    return text_formatted(".%s.%d.new", name, number);
}

/* A draft belongs to the process that has locked it, and the lock ends with that process. So the
 * next writer takes over the draft of one that was killed, and drafts do not pile up. Returns
 * -EBUSY if this name cannot be had. */
static int claim_draft(int parent, const char *draft, int flags) {
    int file = file_open_regular(parent, draft, O_WRONLY | flags, 0600);
    if (file < 0) {
        bool taken = file == -EINVAL || file == -ELOOP || file == -EISDIR || file == -ENXIO ||
                     (file == -EACCES && faccessat(parent, draft, F_OK, 0) == 0);
        return taken ? -EBUSY : file;
    }
    int error = 0;
    struct stat held;
    struct stat named;
    if (flock(file, LOCK_EX | LOCK_NB) < 0)
        error = errno == EWOULDBLOCK ? -EBUSY : -errno;
    /* Its last holder may have renamed it between the opening and the locking. */
    else if (fstat(file, &held) < 0 || fstatat(parent, draft, &named, AT_SYMLINK_NOFOLLOW) < 0 ||
             held.st_ino != named.st_ino || held.st_nlink != 1)
        error = -EBUSY;
    else if (held.st_size && ftruncate(file, 0) < 0)
        error = -errno;
    if (error)
        close(file);
    return error ? error : file;
}

static int replace(int parent, const char *name, const char *text, mode_t mode, bool durable) {
    struct formatted draft;
    AUTO_CLOSE int file = -EBUSY;
    for (int number = 0; file == -EBUSY && number < MAX_DRAFTS; number++) {
        draft = draft_name(name, number);
        file = claim_draft(parent, draft.text, O_CREAT);
    }
    if (file < 0)
        return file;
    int error = file_write_all(file, text, strlen(text));
    if (!error && fchmod(file, mode) < 0)
        error = -errno;
    if (!error && durable)
        error = sync_descriptor(file);
    if (!error && renameat(parent, draft.text, parent, name) < 0)
        error = -errno;
    if (error)
        unlinkat(parent, draft.text, 0);
    return error || !durable ? error : sync_descriptor(parent);
}

int file_replace_in(int parent, const char *name, const char *text, mode_t mode) {
    return replace(parent, name, text, mode, true);
}

int file_replace(const char *dir, const char *name, const char *text, mode_t mode) {
    AUTO_CLOSE int parent = file_own_dir(dir);
    return parent < 0 ? parent : replace(parent, name, text, mode, true);
}

int file_replace_for_boot(const char *dir, const char *name, const char *text, mode_t mode) {
    AUTO_CLOSE int parent = file_own_dir(dir);
    return parent < 0 ? parent : replace(parent, name, text, mode, false);
}

int file_remove(const char *dir, const char *name) {
    AUTO_CLOSE int parent = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return -errno;
    for (int number = 0; number < MAX_DRAFTS; number++) {
        AUTO_CLOSE int draft = claim_draft(parent, draft_name(name, number).text, 0);
        if (draft >= 0)
            unlinkat(parent, draft_name(name, number).text, 0);
    }
    return unlinkat(parent, name, 0) < 0 ? -errno : sync_descriptor(parent);
}
