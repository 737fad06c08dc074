#include "setup/plan.h"

#include "store/paths.h"

#include <glob.h>
#include <libgen.h>
#include <regex.h>

enum { FILE_LIMIT = 16 << 20 };

bool plan_fail(struct plan *plan, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!plan->problem[0])
        vsnprintf(plan->problem, sizeof plan->problem, format, arguments);
    va_end(arguments);
    return false;
}

/* Unlike file_load(), this follows links, as collectd and HTCondor do. */
static ssize_t load(const char *path, char **out) {
    AUTO_FREE char *target = realpath(path, NULL);
    return target ? file_load(AT_FDCWD, target, FILE_LIMIT, out) : -errno;
}

static char *read_or_fail(struct plan *plan, const char *path, bool needed) {
    char *text = NULL;
    ssize_t length = load(path, &text);
    if (length < 0 && (needed || (length != -ENOENT && length != -EINVAL)))
        plan_fail(plan, "cannot read %s: %s", path, file_problem(length));
    return text;
}

char *plan_read(struct plan *plan, const char *path) {
    return read_or_fail(plan, PLAN_PATH(plan, path), false);
}

char *plan_read_shipped(struct plan *plan, const char *name) {
    return read_or_fail(plan, FORMAT("%s/share/slotmem/%s", paths_prefix(), name), true);
}

bool plan_exists(const struct plan *plan, const char *path) {
    return faccessat(AT_FDCWD, PLAN_PATH(plan, path), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_recorded(const json_t *record, const char *path) {
    return json_object_get(json_object_get(record, "files"), path);
}

bool plan_is_ours(const struct plan *plan, const char *path) {
    char start[sizeof SETUP_SIGNATURE];
    file_peek(AT_FDCWD, PLAN_PATH(plan, path), start, sizeof start);
    return is_recorded(plan->before, path) || text_equal(start, SETUP_SIGNATURE);
}

/* Adds the matching files to the plan's copies if there is a harm to tell of. A site's copy of one
 * of setup's files may still have the signature, so only the records say which are setup's. */
static struct formatted search(struct plan *plan, const char *files, const char *line,
                               struct copy copy) {
    struct formatted first = {""};
    regex_t expression;
    if (regcomp(&expression, line, REG_EXTENDED | REG_ICASE | REG_NEWLINE | REG_NOSUB))
        return first;
    glob_t found = {0};
    glob(PLAN_PATH(plan, files), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *text = NULL;
        TEXT_COPY(copy.path, found.gl_pathv[i] + strlen(plan->root));
        if (is_recorded(plan->before, copy.path) || is_recorded(plan->after, copy.path) ||
            load(found.gl_pathv[i], &text) < 0 || !text || regexec(&expression, text, 0, NULL, 0))
            continue;
        if (!first.text[0])
            TEXT_COPY(first.text, copy.path);
        if (copy.harm && !VEC_FIND(each, &plan->copies, text_equal(each->path, copy.path)) &&
            !VEC_ADD(&plan->copies, copy))
            plan_fail(plan, "out of memory");
    }
    globfree(&found);
    regfree(&expression);
    return first;
}

struct formatted plan_find_site_file(struct plan *plan, const char *files, const char *line) {
    return search(plan, files, line, (struct copy){0});
}

void plan_find_copies(struct plan *plan, const char *files, const char *line, const char *harm,
                      const char *step) {
    search(plan, files, line, (struct copy){.harm = harm, .step = step});
}

bool change_is_idle(const struct change *change) {
    return change->text && change->old_text ? text_equal(change->text, change->old_text)
                                            : change->text == change->old_text;
}

void plan_change(struct plan *plan, const char *path, const char *text) {
    struct change change = {.text = (char *)text, .old_text = plan_read(plan, path)};
    if (change_is_idle(&change)) {
        free(change.old_text);
        return;
    }
    change.text = text ? strdup(text) : NULL;
    if ((text && !change.text) || !TEXT_COPY(change.path, path) ||
        !VEC_ADD(&plan->changes, change)) {
        free(change.text);
        free(change.old_text);
        plan_fail(plan, "cannot plan the change to %s", path);
    }
}

static void list(struct plan *plan, const char *key, const char *path) {
    if (json_object_set_new(json_object_get(plan->after, key), path, json_true()) < 0)
        plan_fail(plan, "cannot record %s", path);
}

void plan_dirs(struct plan *plan, const char *path) {
    char dir[DIR_SIZE];
    TEXT_COPY(dir, path);
    while (!text_equal(dirname(dir), "/") && !plan_exists(plan, dir))
        list(plan, "dirs", dir);
}

void plan_want(struct plan *plan, const char *path, const char *text) {
    if (!text)
        return (void)plan_fail(plan, "out of memory");
    if (plan_exists(plan, path) && !plan_is_ours(plan, path))
        plan_fail(plan, "%s is the site's own file, and setup needs that name: rename it", path);
    list(plan, "files", path);
    plan_dirs(plan, path);
    plan_change(plan, path, text);
}
