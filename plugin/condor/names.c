#include "condor/names.h"

#include <fnmatch.h>

enum { CONTAINER_ID_LENGTH = 64 };

bool starter_slot(const char *cmdline, size_t length, char out[SLOT_SIZE]) {
    const char *log_suffix = NULL;
    const char *slot = NULL;
    const char *previous = "";
    for (const char *word = cmdline; word < cmdline + length; word += strlen(word) + 1) {
        if (text_equal(word, "-job-cluster")) /* The schedd's local universe. */
            return false;
        if (text_equal(previous, "-a"))
            log_suffix = word;
        if (text_equal(previous, "-slot-name"))
            slot = word;
        previous = word;
    }
    if (!slot)
        slot = log_suffix;
    if (!slot || !*slot || strlen(slot) >= SLOT_SIZE)
        return false;
    text_label(out, SLOT_SIZE, slot);
    return true;
}

size_t dynamic_slot_number(const char *name) {
    const char *at = memrchr(name, '_', strcspn(name, "@"));
    uint64_t number;
    return at++ && text_digits(&at, &number) ? number : 0;
}

void execute_dir_locate(struct execute_dir *dir, const struct mounts *own) {
    const struct mount *mount = mounts_holding(own, dir->real_path);
    if (!mount)
        return;
    TEXT_COPY(dir->device, mount->device);
    TEXT_FORMAT(dir->inner_path, "%s%s", text_equal(mount->root, "/") ? "" : mount->root,
                path_below(dir->real_path, mount->point));
}

pid_t scratch_starter(const char *path, const char *dir) {
    const char *rest = path_below(path, dir);
    uint64_t starter;
    if (!rest || !(rest = text_after(rest, "/dir_")) || !text_digits(&rest, &starter) ||
        starter > INT32_MAX)
        return 0;
    return !*rest || *rest == '/' || text_equal(rest, " (deleted)") ? (pid_t)starter : 0;
}

/* With LVM a scratch directory is a volume, which any namespace may list. Only the job's has a part
 * of it mounted elsewhere too. */
static pid_t volume_starter(const struct mounts *mounts, const struct mount *bind,
                            const struct execute_dir *dir) {
    if (text_equal(bind->root, "/") || text_equal(bind->device, dir->device) ||
        (!text_equal(bind->point, "/tmp") && !text_equal(bind->point, "/var/tmp")))
        return 0;
    VEC_EACH (volume, &mounts->list)
        if (text_equal(volume->device, bind->device) && text_equal(volume->root, "/"))
            return scratch_starter(volume->point, dir->real_path);
    return 0;
}

const struct mount *scratch_find_mount(const struct mounts *mounts, const struct execute_dir *dir,
                                       struct scratch_mount *out) {
    VEC_EACH (mount, &mounts->list) {
        pid_t starter = text_equal(mount->device, dir->device)
                            ? scratch_starter(mount->root, dir->inner_path)
                            : volume_starter(mounts, mount, dir);
        if (starter) {
            *out = (struct scratch_mount){starter, mount->deleted};
            return mount;
        }
    }
    return NULL;
}

bool scratch_on_slot_volume(const struct mounts *mounts) {
    const struct mount *tmp = mounts_holding(mounts, "/tmp");
    return tmp && tmp->source && fnmatch("/dev/mapper/*-slot[0-9]*+[0-9]*", tmp->source, 0) == 0;
}

/* What follows the execute directory, written with '_' for '/', and one more '_'. */
static const char *after_dir(const char *name, const char *execute) {
    for (; *execute; execute++, name++)
        if (*name != (*execute == '/' ? '_' : *execute))
            return NULL;
    return text_after(name, "_");
}

size_t cgroup_of_slot(const char *path, const char *execute, char slot[SLOT_SIZE]) {
    for (const char *slash = path; *execute && (slash = strchr(slash, '/')); slash++) {
        const char *unprefixed = text_after(slash + 1, "condor");
        const char *name = after_dir(unprefixed ? unprefixed : slash + 1, execute);
        size_t length = name ? strcspn(name, "@/") : 0;
        if (!length || name[length] != '@' || length >= SLOT_SIZE)
            continue;
        text_label(slot, length + 1, name);
        return (size_t)(strchrnul(name, '/') - path);
    }
    return 0;
}

size_t cgroup_of_session(const char *path, size_t slot_length) {
    const char *rest = path_below(path + slot_length, "/sshd.slice");
    return rest ? (size_t)(rest - path) : 0;
}

bool cgroup_is_above_sessions(const char *path) {
    const char *name = strrchr(path, '/');
    return name && name[1] == '_' && fnmatch("*.slice", name, 0) != 0;
}

size_t cgroup_of_container(const char *path) {
    for (const char *at = path; (at = strstr(at, "/docker")); at++) {
        const char *id = at + strlen("/docker");
        if ((*id == '/' || *id == '-') && strspn(id + 1, "0123456789abcdef") == CONTAINER_ID_LENGTH)
            return (size_t)(strchrnul(id + 1, '/') - path);
    }
    return 0;
}
