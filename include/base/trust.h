/* Whether nobody but root and this user can change a file, or what a path leads to.
 * Failures are negative errno values, with a text that says what is wrong. */
#pragma once

#include "base/common.h"

/* Scripts run with this PATH. */
#define SCRIPT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The first looks at an open file alone, and the second at every directory and link on the way.
 * That returns -ENOENT for a missing file only if nobody else could create it. */
bool trust_descriptor(int file);
int trust_path(const char *path, char *why, size_t size);

/* Checks that the path leads to an executable file, and both it and the interpreter after its "#!"
 * as trust_path() does. What the program goes on to read or run is not checked. */
int trust_program(const char *path, char *why, size_t size);
