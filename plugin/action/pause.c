#include "action/pause.h"

#include "base/system.h"
#include "store/journal.h"

#define PAUSE_FILE "pause.json"

/* Returns 0 if there is a file, and otherwise a negative errno value. */
static int find_file(const char *dir) {
    if (lstat(FORMAT("%s/%s", dir, PAUSE_FILE), &(struct stat){0}) == 0)
        return 0;
    return errno == ENOTDIR ? -ENOENT : -errno;
}

static double file_end(const char *dir) {
    int error = find_file(dir);
    if (error == -ENOENT || (error == -EACCES && geteuid()))
        return 0;
    json_auto_t *document = document_load(dir, PAUSE_FILE, false);
    double end = get_number(document, "until");
    return isnan(end) ? INFINITY : end;
}

/* A directory that is open to all, like /tmp, is sticky for another reason. */
static bool is_sticky(const char *dir) {
    struct stat status;
    return stat(dir, &status) == 0 && (status.st_mode & (S_ISVTX | S_IWOTH)) == S_ISVTX;
}

static bool set_sticky(const char *dir, bool sticky) {
    struct stat status;
    if (is_sticky(dir) != sticky && stat(dir, &status) == 0 && !(status.st_mode & S_IWOTH))
        chmod(dir, status.st_mode ^ S_ISVTX);
    return is_sticky(dir) == sticky;
}

double pause_end(const char *run_dir, const char *state_dir) {
    return is_sticky(run_dir) || is_sticky(state_dir)
               ? INFINITY
               : fmax(file_end(run_dir), file_end(state_dir));
}

bool pause_is_on(const char *run_dir, const char *state_dir) {
    return pause_end(run_dir, state_dir) > clock_wall();
}

static bool report(int error, int level, const char *dir) {
    if (error)
        log_line(level, "cannot change %s/%s: %s%s", dir, PAUSE_FILE,
                 error == -EPERM ? "not permitted, or others can write that directory"
                                 : strerror(-error),
                 geteuid() ? " (this needs root)" : "");
    return !error;
}

/* A pause that has run out may stay on a disk that is read-only. */
static bool remove_file(const char *dir) {
    int error = find_file(dir) == -ENOENT ? 0 : file_remove(dir, PAUSE_FILE);
    return (error == -EROFS && file_end(dir) <= clock_wall()) || report(error, LOG_ERR, dir);
}

static bool write_file(const char *dir, double end) {
    struct builder out = builder_begin_document();
    put_number(&out, "until", end);
    AUTO_FREE char *text = document_text(builder_end(&out));
    return report(text ? file_replace(dir, PAUSE_FILE, text, 0644) : -ENOMEM, LOG_WARNING, dir);
}

static bool clear_sticky(const char *dir) {
    return report(set_sticky(dir, false) ? 0 : -EPERM, LOG_ERR, dir);
}

enum pause_kind pause_begin(const char *run_dir, const char *state_dir, double end) {
    bool stored = write_file(state_dir, end);
    if (!stored && !write_file(run_dir, end))
        return set_sticky(state_dir, true) ? PAUSE_STORED
               : set_sticky(run_dir, true) ? PAUSE_UNTIL_REBOOT
                                           : PAUSE_FAILED;
    /* This pause replaces an earlier one, unless only that one would outlast a reboot. */
    clear_sticky(run_dir);
    if (stored && (journal_same_dir(run_dir, state_dir) || remove_file(run_dir)))
        clear_sticky(state_dir);
    return stored ? PAUSE_STORED : PAUSE_UNTIL_REBOOT;
}

bool pause_lift(const char *run_dir, const char *state_dir) {
    return remove_file(state_dir) && clear_sticky(state_dir) && remove_file(run_dir) &&
           clear_sticky(run_dir);
}
