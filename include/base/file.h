/* Files, read within limits and replaced atomically. Failures are negative errno values. */
#pragma once

#include "base/common.h"

#include <dirent.h>

#define AUTO_CLOSE __attribute__((cleanup(file_close)))
#define AUTO_CLOSEDIR __attribute__((cleanup(file_close_dir)))
#define AUTO_FREE __attribute__((cleanup(file_free)))

void file_close(const int *descriptor);
void file_close_dir(DIR **dir);
void file_free(void *pointer_address);

/* Whether the failure says nothing of the file: descriptors or memory have run out. */
bool file_is_shortage(ssize_t error);

/* strerror(), but in the sense that these functions give to an error. */
const char *file_problem(ssize_t error);

/* Reads the start of a small kernel file in one call, and terminates it. Returns the length. */
ssize_t file_peek(int dir, const char *name, char *out, size_t size);

/* Opens a regular file: never a FIFO or device (-EINVAL), nor a link (-ELOOP). */
int file_open_regular(int dir, const char *name, int flags, mode_t mode);

/* Opens a directory for listing, and never a link. On failure it returns NULL, with errno set. */
DIR *file_open_dir(int parent, const char *name);

/* Reads a whole regular file into *out, terminated, for the caller to free. Returns the length,
 * or -EFBIG past the limit. */
ssize_t file_load(int dir, const char *name, size_t limit, char **out);

/* The owner of a directory, and never of a link. It does not wait for a network file system. */
int file_owner(int dir, const char *name, uid_t *out);

int file_write_all(int descriptor, const char *text, size_t length);

/* A reader sees one whole version, also when several processes replace the file at once or one is
 * killed. Once these return 0, the new version outlasts a power loss. The first creates the
 * directory as file_own_dir() does. */
int file_replace(const char *dir, const char *name, const char *text, mode_t mode);
int file_replace_in(int parent, const char *name, const char *text, mode_t mode);

/* The same for a file that means nothing after a reboot. It does not wait for the disk. */
int file_replace_for_boot(const char *dir, const char *name, const char *text, mode_t mode);

/* Removes a file so that no power loss brings it back, and any draft of it that a killed process
 * has left. -ENOENT if there was no such file. */
int file_remove(const char *dir, const char *name);

/* Creates a directory that all can read, unless it exists. Its parent must exist. */
int file_make_dir(const char *dir);

/* Creates the directory if it is missing, and opens it. -EPERM if others could write in it. */
int file_own_dir(const char *dir);
