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

/* trust_script.c */
struct script_trust {
    char why[600];
    char unchecked[400]; /* It names a sourced file whose path cannot be worked out, or is "". */
};

/* Checks a script or program, its interpreter, and the files that a shell script sources. */
int trust_script(const char *path, struct script_trust *out);

/* The script in a command such as "/bin/sh" "/opt/script", or NULL. NULL ends the words. */
const char *trust_script_argument(char *const *words);

/* Checks that the first word is executable, and then it and any such argument. */
int trust_command(char *const *words, struct script_trust *out);
