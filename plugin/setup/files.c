#include "setup/files.h"

/* The text is NULL for a file that must go. */
static int put_file(const char *path, const char *text) {
    char dir[PATH_MAX];
    TEXT_COPY(dir, path);
    char *name = strrchr(dir, '/');
    for (char *slash = dir; text && (slash = strchr(slash + 1, '/'));) {
        int error = file_make_dir(FORMAT("%.*s", (int)(slash - dir), dir));
        if (error)
            return error;
    }
    *name++ = '\0';
    if (!text) {
        int error = file_remove(dir, name);
        return error == -ENOENT ? 0 : error;
    }
    AUTO_CLOSE int parent = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return parent < 0 ? -errno : file_replace_in(parent, name, text, 0644);
}

static bool make(struct plan *plan, const char *path, const char *text) {
    int error = put_file(PLAN_PATH(plan, path), text);
    return !error || plan_fail(plan, "cannot change %s%s: %s", plan->root, path,
                               error == -EACCES ? file_problem(error) : strerror(-error));
}

/* A file that was never changed is left alone, since the fault may be that it cannot be written. */
static bool restore(struct plan *plan, const char *path, const char *text) {
    AUTO_FREE char *now = text ? plan_read(plan, path) : NULL;
    if (text ? now && text_equal(now, text) : !plan_exists(plan, path))
        return true;
    int error = put_file(PLAN_PATH(plan, path), text);
    if (error)
        log_line(LOG_ERR, "cannot restore %s%s: %s", plan->root, path, strerror(-error));
    return !error;
}

/* Only empty ones can go, and a parent is empty only after its child has gone. */
static void remove_dirs(const struct plan *plan, const json_t *from, const json_t *kept) {
    const char *path;
    json_t *unused;
    json_t *dirs = json_object_get(from, "dirs");
    for (size_t round = 0; round < json_object_size(dirs); round++)
        json_object_foreach(dirs, path, unused) {
            if (!json_object_get(json_object_get(kept, "dirs"), path))
                rmdir(PLAN_PATH(plan, path));
        }
}

bool files_change(struct plan *plan, const bool steps[STEPS]) {
    AUTO_FREE char *unfinished = record_unfinished(plan, steps);
    if (!unfinished)
        return plan_fail(plan, "out of memory");
    if (!make(plan, SETUP_RECORD, unfinished))
        return false;
    VEC_EACH (change, &plan->changes)
        if (!make(plan, change->path, change->text))
            return false;
    /* A run that was killed may have left a draft of a file that is not wanted now. */
    const char *path;
    json_t *unused;
    json_object_foreach(json_object_get(plan->before, "files"), path, unused) {
        if (!plan_exists(plan, path))
            put_file(PLAN_PATH(plan, path), NULL);
    }
    return true;
}

bool files_finish(struct plan *plan) {
    if (!make(plan, SETUP_RECORD, plan->record.text))
        return false;
    remove_dirs(plan, plan->after, plan->record.text ? plan->after : NULL);
    return true;
}

bool files_take_back(struct plan *plan) {
    bool restored = true;
    for (size_t i = plan->changes.count; i--;)
        restored &= restore(plan, plan->changes.at[i].path, plan->changes.at[i].old_text);
    return restored;
}

bool files_take_record_back(struct plan *plan) {
    if (!restore(plan, SETUP_RECORD, plan->record.old_text))
        return false;
    remove_dirs(plan, plan->after, plan->before);
    return true;
}
