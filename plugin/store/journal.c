#include "store/journal.h"

#include "base/system.h"
#include "base/trust.h"

#include <sys/statvfs.h>

/* A journal that is almost full may take a whole other one in journal_move(). */
enum { READ_LIMIT = 3 * JOURNAL_LIMIT };

/* Appends the lines, and a line end, whole or not at all. */
static int append_lines(const char *dir, const char *name, const char *lines, bool durable) {
    AUTO_CLOSE int parent = file_own_dir(dir);
    if (parent < 0)
        return parent;
    struct stat status;
    if (fstatat(parent, name, &status, 0) == 0 && status.st_size >= JOURNAL_LIMIT &&
        renameat(parent, name, parent, FORMAT("%s.1", name)) < 0)
        return -errno;
    AUTO_CLOSE int file = file_open_regular(parent, name, O_RDWR | O_APPEND | O_CREAT, 0600);
    if (file < 0 || fstat(file, &status) < 0)
        return file < 0 ? file : -errno;
    /* A line that a crash cut short must not spoil the next. */
    char last = '\n';
    if (status.st_size && pread(file, &last, 1, status.st_size - 1) < 0)
        return -errno;
    AUTO_FREE char *text = NULL;
    int length = asprintf(&text, "%s%s\n", last == '\n' ? "" : "\n", lines);
    if (length < 0) {
        text = NULL;
        return -ENOMEM;
    }
    int error = file_write_all(file, text, (size_t)length);
    /* A new file's name is on the disk only once its directory is. */
    if (!error && durable && (fdatasync(file) < 0 || (!status.st_size && fsync(parent) < 0)))
        error = -errno;
    return error && ftruncate(file, status.st_size) < 0 ? -errno : error;
}

int journal_append(const char *dir, const char *name, json_t *entry, bool durable, bool *failing) {
    AUTO_FREE char *line = document_text(entry);
    int error = line ? append_lines(dir, name, line, durable) : -ENOMEM;
    if (error)
        LOG_ONCE(failing, LOG_WARNING, "cannot write %s/%s for now: %s", dir, name,
                 file_problem(error));
    *failing = error;
    return error;
}

static bool move_part(const char *path, const char *to, const char *name) {
    char why[1];
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, path, READ_LIMIT, &text);
    if (length <= 0 || trust_path(path, why, sizeof why) < 0)
        return length == -ENOENT;
    text[length - 1] = '\0';
    return append_lines(to, name, text, true) == 0 && unlink(path) == 0;
}

void journal_move(const char *from, const char *to, const char *name) {
    /* What cannot be removed afterwards would be appended again and again. */
    if (access(from, W_OK) == 0 && !journal_same_dir(from, to) &&
        move_part(FORMAT("%s/%s.1", from, name), to, name))
        move_part(FORMAT("%s/%s", from, name), to, name);
}

bool journal_same_dir(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *journal_obstacle(const char *dir) {
    AUTO_CLOSE int opened = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statvfs disk;
    if (opened < 0 || fstatvfs(opened, &disk) < 0)
        return errno == ENOENT || (errno == EACCES && geteuid()) ? NULL : strerror(errno);
    if (disk.f_flag & ST_RDONLY)
        return "its disk is read-only";
    if (disk.f_blocks && !disk.f_bavail)
        return "its disk is full";
    if (disk.f_files && !disk.f_favail)
        return "its disk is out of inodes";
    return trust_descriptor(opened) ? NULL : "others can write it";
}

static int read_part(const char *path, journal_visitor *visit, void *context) {
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, path, READ_LIMIT, &text);
    if (length < 0)
        return length == -ENOENT || length == -ENOTDIR ? 0 : (int)length;
    int damaged = 0;
    for (const char *line = text, *end; line < text + length; line = end + 1) {
        end = memchr(line, '\n', (size_t)(text + length - line));
        end = end ? end : text + length;
        json_auto_t *entry = json_loadb(line, (size_t)(end - line), 0, NULL);
        if (get_count(entry, "format") == STORE_FORMAT)
            visit(entry, context);
        else
            damaged += strspn(line, " \t\r") < (size_t)(end - line);
    }
    return damaged;
}

int journal_read(const char *dir, const char *name, journal_visitor *visit, void *context) {
    int older = read_part(FORMAT("%s/%s.1", dir, name), visit, context);
    int newer = older < 0 ? older : read_part(FORMAT("%s/%s", dir, name), visit, context);
    return newer < 0 ? newer : older + newer;
}
