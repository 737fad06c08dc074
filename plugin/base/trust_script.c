/* Finds the other files that run with a script. This catches an admin's mistakes, and is no shell:
 * it reads one line at a time, and follows every branch. */
#include "base/system.h"
#include "base/trust.h"

#include <envz.h>
#include <fnmatch.h>

enum { MAX_DEPTH = 6, MAX_EXPANSIONS = 16, SCRIPT_LIMIT = 1 << 20 };

static const char NAME_LETTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
static const char BEFORE_COMMAND[] = "; & | ( ) { ! if then elif else while until do "
                                     "builtin command declare export local readonly";

/* A relative path depends on where the script is by then, and the others are not files. */
static const char UNKNOWN_FILES[] = "@([!/]*/*|<*|/dev/null|/dev/stdin|/dev/fd/*)";

struct scan {
    const char *script; /* This is $0. */
    char *variables;    /* It is an envz vector of those that the script has set so far. */
    size_t variables_size;
    int depth;
    struct script_trust *out;
};

static bool is_named(const char *path, const char *pattern) {
    return fnmatch(pattern, basename(path), FNM_EXTMATCH) == 0;
}

/* Copies the next word without its quotes, and `A` as $(A). Returns false at the line's end. */
static bool next_word(const char **line, char word[PATH_MAX]) {
    const char *at = *line + strspn(*line, " \t\r");
    const char *start = at;
    bool quoted = false;
    bool backquoted = false;
    word[0] = '\0';
    for (int depth = 0; *at && (depth || quoted || !strchr(" \t\r;&|()", *at)); at++) {
        backquoted ^= *at == '`';
        if (*at == '"' || *at == '\'')
            quoted ^= !depth;
        else if (*at == '`')
            text_append(word, PATH_MAX, "%s", backquoted ? "$(" : ")");
        else
            text_append(word, PATH_MAX, "%c", *at);
        depth += *at == '`' ? (backquoted ? 1 : -1)
                            : (*at == '$' && (at[1] == '(' || at[1] == '{')) -
                                  (depth && (*at == ')' || *at == '}'));
    }
    if (at == start && *at)
        text_format(word, PATH_MAX, "%c", *at++);
    *line = at;
    return *start && *start != '#';
}

static bool cut_to_directory(char *path) {
    char *slash = strrchr(path, '/');
    return slash && !(*slash = '\0');
}

/* Works out $(dirname PATH), $(readlink -f PATH), $(realpath PATH) and $(cd PATH && pwd). */
static bool command_output(char *command, char out[PATH_MAX]) {
    char *path = strstr(command, " /");
    bool enters = strstr(command, "cd ") && strstr(command, "pwd");
    if (!path++)
        return false;
    if (enters)
        path[strcspn(path, " ;&")] = '\0';
    if (text_after(command, "dirname "))
        return text_format(out, PATH_MAX, "%s", path) && cut_to_directory(out);
    if (text_after(command, "readlink -") || text_after(command, "realpath "))
        return realpath(path, out);
    return enters && text_format(out, PATH_MAX, "%s", path);
}

/* Works out a variable: plain, with a default, or with its last component cut off. */
static bool variable_value(const struct scan *scan, const char *file, const char *expression,
                           char out[PATH_MAX]) {
    size_t length = strspn(expression, NAME_LETTERS);
    const char *modifier = expression + length + (text_after(expression + length, "[0]") ? 3 : 0);
    char name[64];
    TEXT_FORMAT(name, "%.*s", (int)length, expression);
    const char *value = text_equal(name, "0") ? scan->script
                        : text_equal(name, "BASH_SOURCE")
                            ? file
                            : envz_get(scan->variables, scan->variables_size, name);
    const char *fallback = text_after(modifier, ":-");
    return (value || fallback) && text_format(out, PATH_MAX, "%s", value ? value : fallback) &&
           (!*modifier || fallback || (text_equal(modifier, "%/*") && cut_to_directory(out)));
}

/* Expands the word in place, from the inside out. Returns false if some part is not known. */
static bool expand(const struct scan *scan, const char *file, char word[PATH_MAX]) {
    char *dollar;
    for (int i = 0; (dollar = strrchr(word, '$')) && i < MAX_EXPANSIONS; i++) {
        const char *closing = dollar[1] == '(' ? ")" : dollar[1] == '{' ? "}" : "";
        const char *inner = dollar + 1 + strlen(closing);
        size_t length = *closing ? strcspn(inner, closing) : strspn(inner, NAME_LETTERS);
        char expression[PATH_MAX];
        char value[PATH_MAX];
        TEXT_FORMAT(expression, "%.*s", (int)length, inner);
        bool known = *closing == ')' ? command_output(expression, value)
                                     : variable_value(scan, file, expression, value);
        if (!known || !TEXT_APPEND(value, "%s", inner + length + (*closing && inner[length])) ||
            !text_format(dollar, PATH_MAX - (size_t)(dollar - word), "%s", value))
            return false;
    }
    return !dollar;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH limits it
static int check_file(struct scan *scan, const char *path, bool sourced);

/* A name without a slash is looked up in PATH. A file that only root could add may be missing. */
static int check_name(struct scan *scan, const char *name, bool sourced) {
    char dirs[] = SCRIPT_PATH;
    int error = name[0] == '/' ? check_file(scan, name, sourced) : -ENOENT;
    for (char *rest = dirs, *dir;
         name[0] != '/' && error == -ENOENT && (dir = strsep(&rest, ":"));) {
        char path[PATH_MAX];
        TEXT_FORMAT(path, "%s/%s", dir, name);
        error = check_file(scan, path, sourced);
    }
    return error == -ENOENT ? 0 : error;
}

static int check_line(struct scan *scan, const char *file, const char *line) {
    char word[PATH_MAX];
    int error = 0;
    const char *whole = line;
    for (bool first = true; !error && next_word(&line, word);) {
        size_t name = strspn(word, NAME_LETTERS);
        bool assigns = first && name && word[name] == '=';
        bool sources = first && (text_equal(word, ".") || text_equal(word, "source"));
        first = assigns || text_lists(BEFORE_COMMAND, strlen(BEFORE_COMMAND), word);
        if (assigns) {
            word[name] = '\0';
            char value[PATH_MAX];
            TEXT_COPY(value, word + name + 1);
            error = -envz_add(&scan->variables, &scan->variables_size, word,
                              expand(scan, file, value) ? value : "$");
        } else if (sources && next_word(&line, word)) {
            if (expand(scan, file, word) && fnmatch(UNKNOWN_FILES, word, FNM_EXTMATCH))
                error = check_name(scan, word, true);
            else
                TEXT_FORMAT(scan->out->unchecked, "%s has the line: %s", file, whole);
        }
    }
    return error;
}

/* With "#!/usr/bin/env NAME", both are checked. Sets *shell if it is a shell. */
static int check_interpreter(struct scan *scan, const char *line, bool *shell) {
    char word[PATH_MAX];
    int error = 0;
    for (bool wanted = true; !error && wanted && next_word(&line, word);) {
        if (word[0] == '-' || strchr(word, '='))
            continue;
        error = check_name(scan, word, false);
        wanted = is_named(word, "env");
        *shell = is_named(word, "*sh");
    }
    return error;
}

static int check_file(struct scan *scan, const char *path, bool sourced) {
    int error = trust_code(path, scan->out->why, sizeof scan->out->why);
    char real[PATH_MAX];
    char start[5];
    if (error || (file_peek(AT_FDCWD, path, start, sizeof start) > 0 && start[0] == '\177'))
        return error; /* A compiled program names no other file here. */
    AUTO_FREE char *text = NULL;
    ssize_t length = realpath(path, real) ? file_load(AT_FDCWD, real, SCRIPT_LIMIT, &text) : -errno;
    if (file_is_shortage(length))
        return (int)length;
    if (!text || scan->depth == MAX_DEPTH) {
        TEXT_FORMAT(scan->out->unchecked, "%s was not read: %s", path,
                    text ? "it is sourced too deeply" : file_problem(length));
        return 0;
    }
    bool shell = true;
    scan->depth++;
    for (char *rest = text, *line; !error && shell && (line = strsep(&rest, "\n"));)
        error = line == text && !sourced && text_after(line, "#!")
                    ? check_interpreter(scan, line + 2, &shell)
                    : check_line(scan, path, line);
    scan->depth--;
    return error;
}
// NOLINTEND(misc-no-recursion)

int trust_script(const char *path, struct script_trust *out) {
    struct scan scan = {.script = path, .out = out};
    int error = check_file(&scan, path, false);
    free(scan.variables);
    if (file_is_shortage(error))
        TEXT_FORMAT(out->why, "%s cannot be checked: %s", path, strerror(-error));
    return error;
}

const char *trust_script_argument(char *const *words) {
    if (!words[0] || !is_named(words[0], "@(sh|[bd]ash|[kz]sh|env|perl|python*)"))
        return NULL;
    for (char *const *word = words + 1; *word && fnmatch("-*([a-z])c", *word, FNM_EXTMATCH); word++)
        if (**word == '/')
            return *word;
    return NULL;
}

int trust_command(char *const *words, struct script_trust *out) {
    *out = (struct script_trust){0};
    int error = trust_script(words[0], out);
    struct stat status;
    if (!error && (stat(words[0], &status) || !S_ISREG(status.st_mode) || access(words[0], X_OK))) {
        TEXT_FORMAT(out->why, "%s is not an executable file", words[0]);
        return -EACCES;
    }
    const char *argument = trust_script_argument(words);
    return error || !argument ? error : trust_script(argument, out);
}
