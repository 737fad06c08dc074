/* Whether nobody but root and this user can change a file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For an open file or directory itself, whatever path leads to it. */
bool trust_descriptor(int file);

/* 0 if that holds for the file and for all that leads to it. Otherwise it returns a negative errno
 * value, and `why` says what is wrong. */
int file_check_trusted(const char *path, char *why, size_t size);
