#include "sample/layout.h"

#include "linux/proc.h"

/* A directory that is known is located again, since its disk may have been mounted since. */
bool layout_add_execute(struct layout *layout, const struct host *host, const char *path) {
    struct execute_dir dir = {0};
    if (path[0] != '/' || !TEXT_COPY(dir.path, path))
        return true;
    struct execute_dir *place = VEC_FIND(known, &layout->execute, text_equal(known->path, path));
    AUTO_FREE char *resolved = realpath(FORMAT("%s%s", host->root, path), NULL);
    const char *real_path = resolved ? text_after(resolved, host->root) : NULL;
    TEXT_COPY(dir.real_path, real_path ? real_path : path);
    AUTO_MOUNTS struct mounts own = {0};
    if (mounts_read_own(host->proc, &own) || (!place && !(place = VEC_PUSH(&layout->execute))))
        return false;
    execute_dir_locate(&dir, &own);
    layout->changed |= memcmp(place, &dir, sizeof dir) != 0;
    *place = dir;
    return true;
}

int layout_read_scratch(const struct layout *layout, const struct host *host, int process,
                        struct scratch *out) {
    *out = (struct scratch){.owner = UNKNOWN_UID};
    int error = mounts_namespace(process, &out->namespace);
    if (error || out->namespace == host->mount_namespace)
        return error;
    AUTO_MOUNTS struct mounts mounts = {0};
    error = mounts_read(process, &mounts);
    if (error) /* Only a namespace that a user has built can have more mounts than are read, and
                  such a namespace proves nothing. */
        return error == -EFBIG ? 0 : error;
    const struct mount *mount = NULL;
    VEC_EACH (dir, &layout->execute)
        if (!mount && (mount = scratch_find_mount(&mounts, dir, &out->mount)))
            out->execute = dir->path;
    out->on_slot_volume = scratch_on_slot_volume(&mounts);
    /* The namespace's owner is checked after its mounts were read. A process can leave root's
     * namespace but cannot return, so the mounts were then root's too. */
    int by_root = mounts_built_by_root(host->proc, process);
    out->built_by_root = by_root > 0;
    if (!mount || by_root <= 0 || mounts_holding(&mounts, mount->point) != mount)
        return mount && by_root < 0 ? by_root : 0;
    /* The mount shows its directory's owner even after the job and the directory have gone. */
    error = mounts_owner(host->proc, process, out->namespace, &mounts, mount->point, &out->owner);
    return file_is_shortage(error) || error == -ESRCH ? error : 0;
}

/* It is dir_N/scratch from HTCondor 25 on, and dir_N itself before. With LVM, only the starter's
 * own mount namespace has it. HTCondor's own user has it for a moment at each end of the job. */
uid_t layout_read_user(struct pass *pass, const struct job *job) {
    const struct identity *who = &job->subject.who;
    const char *execute = job->identity.execute;
    AUTO_CLOSE int starter = proc_hold(pass->host->proc, who->starter, who->starter_ticks);
    uid_t condor = UNKNOWN_UID;
    uid_t owner = UNKNOWN_UID;
    if (!pass_ran_short(pass, starter) &&
        !file_owner(starter, FORMAT("root%s/", execute), &condor) &&
        file_owner(starter, FORMAT("root%s/dir_%d/scratch", execute, who->starter), &owner))
        file_owner(starter, FORMAT("root%s/dir_%d", execute, who->starter), &owner);
    return owner == condor ? UNKNOWN_UID : owner;
}

struct job_cgroup_name layout_name_cgroup(const struct layout *layout, struct pass *pass,
                                          const char *path) {
    struct job_cgroup_name name = {0};
    size_t length = 0;
    size_t longest_dir = 0;
    VEC_EACH (dir, &layout->execute) {
        size_t found =
            strlen(dir->path) > longest_dir ? cgroup_of_slot(path, dir->path, name.slot) : 0;
        if (found) {
            length = found;
            longest_dir = strlen(dir->path);
        }
    }
    /* A job can make a cgroup of that name too, but only inside its own. */
    size_t session = length ? cgroup_of_session(path, length) : 0;
    name.of_session = session && cgroup_made_by_root(&pass->host->cgroups,
                                                     FORMAT("%.*s", (int)session, path)) > 0;
    length = name.of_session ? session : length;
    TEXT_FORMAT(name.path, "%.*s", (int)(length ? length : cgroup_of_container(path)), path);
    int by_root = name.path[0] ? cgroup_made_by_root(&pass->host->cgroups, name.path) : 0;
    pass_ran_short(pass, by_root);
    return by_root > 0 ? name : (struct job_cgroup_name){0};
}

struct job_cgroup_name layout_read_cgroup(const struct layout *layout, struct pass *pass,
                                          int process) {
    const struct cgroup_tree *tree = &pass->host->cgroups;
    char path[CGROUP_SIZE];
    int error = tree->found ? proc_read_cgroup(process, tree->v1, path, sizeof path) : -ENOENT;
    pass_ran_short(pass, error);
    return layout_name_cgroup(layout, pass, error ? "" : path);
}
