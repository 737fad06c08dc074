/* How HTCondor names what belongs to a job: starters, scratch directories and cgroups. No I/O. */
#pragma once

#include "linux/mounts.h"

enum { SLOT_SIZE = 48, DIR_SIZE = 256 };

/* An execute directory, and how it looks as the root of a bind mount. */
struct execute_dir {
    char path[DIR_SIZE]; /* As configured. */
    char real_path[DIR_SIZE];
    char device[24];
    char inner_path[DIR_SIZE]; /* Inside its file system. */
};

struct scratch_mount {
    pid_t starter;
    bool deleted;
};

/* The slot on a starter's command line. False for a starter that serves none. */
bool starter_slot(const char *cmdline, size_t length, char out[SLOT_SIZE]);

/* 2 for "slot1_2" or "slot1_2@host", and 0 for a slot that is not dynamic. */
size_t dynamic_slot_number(const char *name);

/* Fills in the device and inner path from this process's own mounts. */
void execute_dir_locate(struct execute_dir *dir, const struct mounts *own);

/* N for a path at or below DIR/dir_N, else 0. */
pid_t scratch_starter(const char *path, const char *dir);

/* Finds a mount that was made from a scratch directory in this execute directory, or NULL. */
const struct mount *scratch_find_mount(const struct mounts *mounts, const struct execute_dir *dir,
                                       struct scratch_mount *out);

/* Whether /tmp is on a logical volume that is named for a slot. Once its job has ended, nothing
 * else is left of a volume's mounts, and that name does not tell which job it was. */
bool scratch_on_slot_volume(const struct mounts *mounts);

/* If the path leads through a slot's cgroup, returns the length of that part; else 0. */
size_t cgroup_of_slot(const char *path, const char *execute, char slot[SLOT_SIZE]);

/* The same for the cgroup of its ssh_to_job sessions, given that length. From HTCondor 24.8 on, on
 * cgroup v2, the job is in N.slice and they are in N/sshd.slice, with a limit of their own. */
size_t cgroup_of_session(const char *path, size_t slot_length);

/* Whether it is that N, which HTCondor keeps for all of a slot's jobs. Only for cgroup v2. */
bool cgroup_is_above_sessions(const char *path);

/* As cgroup_of_slot(), for a Docker container's cgroup. */
size_t cgroup_of_container(const char *path);
