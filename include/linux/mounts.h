/* Mount tables and mount namespaces. Failures are negative errno values. */
#pragma once

#include "base/system.h"

struct mount {
    const char *device; /* "8:1" */
    const char *root;   /* What is mounted, as a path inside its file system. */
    const char *point, *type, *source, *options;
    bool deleted; /* The root has been removed since. */
};

struct mounts {
    char *text;
    VEC(struct mount) list;
};

#define AUTO_MOUNTS __attribute__((cleanup(mounts_free)))

/* Takes over `text`, the allocated contents of a mountinfo file. */
int mounts_parse(char *text, struct mounts *out);
int mounts_read(int process, struct mounts *out);
int mounts_read_own(int proc, struct mounts *out);
void mounts_free(struct mounts *mounts);

/* What follows `dir` in `path`: "" or "/more". NULL if the path is not at or below it. */
const char *path_below(const char *path, const char *dir);

/* The mount that holds the path, or NULL. */
const struct mount *mounts_holding(const struct mounts *mounts, const char *path);

/* A namespace's number is reused once its last process has gone. */
int mounts_namespace(int process, uint64_t *out);

/* 1 if only root could have built the process's mount namespace, 0 if a user could have. */
int mounts_built_by_root(int proc, int process);

/* The owner of a directory as the process sees it, if it is still in that namespace and root. */
int mounts_owner(int proc, int process, uint64_t namespace, const struct mounts *its,
                 const char *path, uid_t *out);

/* Bytes in the process's /dev/shm, if that is a tmpfs of the given namespace alone. */
int mounts_private_shm(int proc, int process, uint64_t namespace, int64_t *out);
