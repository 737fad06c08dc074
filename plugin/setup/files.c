/* The files that `slotmem setup` reads, and its changes to them. */
#include "setup/setup.h"

#include <ctype.h>
#include <libgen.h>

enum { FILE_LIMIT = 16 << 20 };

#define ROOTED(path) FORMAT("%s%s", setup.root, path)

/* The fingerprints of the files that version 0.1 told admins to copy. */
static const struct {
    const char *name;
    uint64_t fingerprint;
} RELEASED[] = {
    {"collectd/elastic.conf", 0xd68c691d8d3693e1},
    {"collectd/self-healing.conf", 0x896508aa36a17060},
    {"collectd/slotmem.conf", 0x6c427d54afb5b068},
    {"collectd/strict.conf", 0x46655d6509e56fb5},
    {"collectd/watch-only.conf", 0xf8bdad1ebd957512},
    {"condor/50-slotmem-schedd.conf", 0x21763c5e32710377},
    {"condor/50-slotmem-schedd.conf", 0x24e5d6c2f9a7b27a},
    {"condor/50-slotmem.conf", 0x5ad8736cfc7507c4},
    {"condor/55-slotmem-grant.conf", 0x1b24535076f748ff},
};

static size_t changes_made;

bool setup_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!setup.problem[0])
        vsnprintf(setup.problem, sizeof setup.problem, format, arguments);
    va_end(arguments);
    return false;
}

static char *load(const char *path, bool needed) {
    char *text = NULL;
    AUTO_FREE char *target = realpath(path, NULL);
    ssize_t length = target ? file_load(AT_FDCWD, target, FILE_LIMIT, &text) : -errno;
    if (length < 0 && (needed || (length != -ENOENT && length != -EINVAL)))
        setup_fail("cannot read %s: %s", path, file_problem(length));
    return text;
}

char *setup_read(const char *path) {
    return load(ROOTED(path), false);
}

char *setup_read_shipped(const char *name) {
    return load(FORMAT("%s/share/slotmem/%s", paths_prefix(), name), true);
}

bool setup_exists(const char *path) {
    return faccessat(AT_FDCWD, ROOTED(path), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool lists(const json_t *record, const char *key, const char *path) {
    return json_object_get(json_object_get(record, key), path);
}

static void record(const char *key, const char *path) {
    if (json_object_set_new(json_object_get(setup.after, key), path, json_true()) < 0)
        setup_fail("cannot record %s", path);
}

bool setup_is_ours(const char *path) {
    char start[sizeof SETUP_MARK];
    file_peek(AT_FDCWD, ROOTED(path), start, sizeof start);
    return lists(setup.before, "files", path) || text_equal(start, SETUP_MARK);
}

/* FNV-1a, of all but blanks, comments, DryRun and the prefix of the installed paths. */
static uint64_t fingerprint(const char *text) {
    const char *prefix = paths_prefix();
    uint64_t hash = 0xcbf29ce484222325;
    while (*text) {
        text += strspn(text, " \t\r\n");
        const char *end = strchrnul(text, '\n');
        for (bool counts = *text != '#' && strncasecmp(text, "DryRun", 6) != 0;
             counts && text < end;)
            if (prefix[0] && text_after(text, prefix))
                text += strlen(prefix);
            else if (!isspace((unsigned char)*text++))
                hash = (hash ^ (unsigned char)text[-1]) * 0x100000001b3;
        text = end;
    }
    return hash;
}

bool setup_is_copy(const char *text, const char *shipped_name) {
    uint64_t own = fingerprint(text);
    for (size_t i = 0; i < COUNT_OF(RELEASED); i++)
        if (text_equal(RELEASED[i].name, shipped_name) && RELEASED[i].fingerprint == own)
            return true;
    AUTO_FREE char *shipped = setup_read_shipped(shipped_name);
    return shipped && fingerprint(shipped) == own;
}

static void add(struct change change, const char *path) {
    if (!TEXT_COPY(change.path, path) || !VEC_ADD(&setup.changes, change))
        setup_fail("cannot plan the change to %s", path);
}

static void plan_write(const char *path, const char *text) {
    char *old = setup_read(path);
    if (old && text_equal(old, text))
        free(old);
    else
        add((struct change){CHANGE_WRITE, .text = strdup(text), old}, path);
}

static void record_new_dirs(const char *path) {
    char dir[DIR_SIZE];
    TEXT_COPY(dir, path);
    while (!text_equal(dirname(dir), "/") && !setup_exists(dir))
        record("dirs", dir);
}

void setup_want(const char *path, const char *text) {
    if (!text)
        return (void)setup_fail("out of memory");
    if (setup_exists(path) && !setup_is_ours(path))
        setup_fail("%s is the site's own file, and setup needs that name: rename it", path);
    record("files", path);
    record_new_dirs(path);
    plan_write(path, text);
}

/* HTCondor and collectd both pass over a name that starts with a dot. */
static struct formatted aside(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return text_formatted("%.*s.%s.before-setup", (int)(name - path), path, name);
}

void setup_set_aside(const char *path) {
    record("set_aside", path);
    add((struct change){.kind = CHANGE_SET_ASIDE}, path);
}

static void plan_removal(const char *path) {
    char *old = setup_read(path);
    if (old)
        add((struct change){CHANGE_REMOVE, .old_text = old}, path);
}

static bool is_undone(void) {
    return !json_object_size(json_object_get(setup.after, "policies"));
}

void setup_plan_removals(void) {
    const char *path;
    json_t *unused;
    json_object_foreach(json_object_get(setup.before, "set_aside"), path, unused) {
        if (is_undone() && setup_exists(path))
            plan_removal(aside(path).text);
        else if (is_undone() && setup_exists(aside(path).text))
            add((struct change){.kind = CHANGE_PUT_BACK}, path);
    }
    json_object_foreach(json_object_get(setup.before, "files"), path, unused) {
        if (!lists(setup.after, "files", path))
            plan_removal(path);
    }
}

/* The record is written first and removed last, so that a run which is cut short can be undone. */
void setup_plan_record(void) {
    if (is_undone())
        return plan_removal(SETUP_RECORD);
    record_new_dirs(SETUP_RECORD);
    AUTO_FREE char *text = json_dumps(setup.after, JSON_INDENT(2) | JSON_SORT_KEYS);
    size_t others = setup.changes.count;
    if (text)
        plan_write(SETUP_RECORD, text);
    if (setup.changes.count == others)
        return;
    struct change last = setup.changes.at[others];
    memmove(setup.changes.at + 1, setup.changes.at, others * sizeof last);
    setup.changes.at[0] = last;
}

bool setup_changes_match(const char *part_of_path) {
    return VEC_FIND(change, &setup.changes, strstr(change->path, part_of_path));
}

void setup_print_changes(bool done) {
    static const char *const VERBS[][2] = {{"Would write", "Wrote"},
                                           {"Would remove", "Removed"},
                                           {"Would set aside", "Set aside"},
                                           {"Would put back", "Put back"}};
    VEC_EACH (change, &setup.changes)
        printf("%s %s%s\n", VERBS[change->kind][done], setup.root, change->path);
    if (!setup.changes.count)
        puts("Nothing to change.");
}

static int put_file(const char *path, const char *text) {
    char dir[PATH_MAX];
    TEXT_COPY(dir, ROOTED(path));
    if (!text)
        return unlink(dir) < 0 ? -errno : 0;
    char *slash = dir;
    for (char *next; (next = strchr(slash + 1, '/')); slash = next)
        mkdir(FORMAT("%.*s", (int)(next - dir), dir), 0755);
    *slash = '\0';
    AUTO_CLOSE int parent = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return parent < 0 ? -errno : file_replace_in(parent, slash + 1, text, 0644);
}

static bool make(const struct change *change, bool forward) {
    struct formatted names[] = {text_formatted("%s%s", setup.root, change->path),
                                text_formatted("%s%s", setup.root, aside(change->path).text)};
    bool hides = (change->kind == CHANGE_SET_ASIDE) == forward;
    int error = 0;
    if (change->kind == CHANGE_WRITE || change->kind == CHANGE_REMOVE)
        error = put_file(change->path, forward ? change->text : change->old_text);
    else if (rename(names[!hides].text, names[hides].text) < 0)
        error = -errno;
    if (error && !forward)
        log_line(LOG_ERR, "cannot restore %s: %s", names[0].text, strerror(-error));
    return !error || setup_fail("cannot change %s: %s", names[0].text,
                                error == -EACCES ? file_problem(error) : strerror(-error));
}

/* Only empty ones can go, and a parent is empty only after its child has gone. */
static void remove_dirs(const json_t *from, const json_t *kept) {
    const char *path;
    json_t *unused;
    json_t *dirs = json_object_get(from, "dirs");
    for (size_t round = 0; round < json_object_size(dirs); round++)
        json_object_foreach(dirs, path, unused) {
            if (!lists(kept, "dirs", path))
                rmdir(ROOTED(path));
        }
}

void setup_take_back(void) {
    while (changes_made)
        make(&setup.changes.at[--changes_made], false);
    remove_dirs(setup.after, setup.before);
}

bool setup_apply(void) {
    umask(022);
    for (; changes_made < setup.changes.count; changes_made++)
        if (!make(&setup.changes.at[changes_made], true)) {
            setup_take_back();
            return false;
        }
    remove_dirs(setup.before, is_undone() ? NULL : setup.after);
    return true;
}
