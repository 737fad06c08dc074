#include "base/file.h"
#include "base/trust.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These are the kernel's own limits. */
enum { MAX_INTERPRETERS = 5, FIRST_LINE_SIZE = 256 };

/* `env` runs its first word that is no option or assignment, which it seeks in the scripts' PATH.
 */
static struct formatted run_by_env(char *words) {
    char *name;
    do
        name = strsep(&words, " \t");
    while (name && (!name[0] || name[0] == '-' || strchr(name, '=')));
    if (!name || strchr(name, '/'))
        return text_formatted("%s", name ? name : "");
    char search_path[] = SCRIPT_PATH;
    struct formatted path = {""};
    for (char *rest = search_path, *dir; (dir = strsep(&rest, ":"));) {
        path = text_formatted("%s/%s", dir, name);
        if (access(path.text, X_OK) == 0)
            break;
    }
    return path;
}

/* Sets `interpreter` to the one that the file names, or to "" if there is none to be read. */
static int check_program(const char *path, char interpreter[FIRST_LINE_SIZE], char *why,
                         size_t size) {
    int error = trust_path(path, why, size);
    if (error)
        return error;
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || access(path, X_OK) < 0) {
        text_format(why, size, "%s is not an executable file", path);
        return -EACCES;
    }
    char start[FIRST_LINE_SIZE];
    ssize_t length = file_peek(AT_FDCWD, path, start, sizeof start);
    if (file_is_shortage(length)) {
        text_format(why, size, "%s cannot be checked: %s", path, strerror((int)-length));
        return (int)length;
    }
    start[strcspn(start, "\n")] = '\0';
    char *words = text_after(start, "#!") ? start + 2 + strspn(start + 2, " \t") : NULL;
    const char *name = words ? strsep(&words, " \t") : "";
    if (!text_equal(name, "/usr/bin/env") && !text_equal(name, "/bin/env")) {
        text_format(interpreter, FIRST_LINE_SIZE, "%s", name);
        return 0;
    }
    text_format(interpreter, FIRST_LINE_SIZE, "%s", run_by_env(words).text);
    return trust_path(name, why, size);
}

int trust_program(const char *path, char *why, size_t size) {
    char interpreter[FIRST_LINE_SIZE] = "";
    int error = check_program(path, interpreter, why, size);
    for (int depth = 0; !error && interpreter[0]; depth++) {
        if (depth == MAX_INTERPRETERS) {
            text_format(why, size, "%s has too many levels of interpreters", path);
            return -ELOOP;
        }
        error = check_program(FORMAT("%s", interpreter), interpreter, why, size);
        if (error)
            text_append(why, size, ", and that is the interpreter of %s", path);
    }
    return error;
}
