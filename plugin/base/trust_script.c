/* Finds the other files that run with a script. This catches an admin's mistakes, and is no shell:
 * it knows the usual ways to name a sourced file, and reports any other as unchecked. */
#include "base/system.h"
#include "base/trust.h"

#include <envz.h>
#include <fnmatch.h>

enum { MAX_DEPTH = 6, SCRIPT_LIMIT = 1 << 20 };

static const char BEFORE_COMMAND[] = "; & | ( ) { ! if then elif else while until do "
                                     "builtin command declare export local readonly";

/* These patterns are the ways in which a script names its own directory, without the quotes. */
#define SELF "$?({)@(0|BASH_SOURCE|BASH_SOURCE?0?)"
#define DIRNAME "dirname ?(-- )" SELF "?(})"
static const char *const OWN_DIRECTORY[] = {SELF "%/[*]}", "$(" DIRNAME ")", "`" DIRNAME "`",
                                            "$(cd ?(-- )$(" DIRNAME
                                            ")+([ 12>&;]|/dev/null)pwd?( -P))"};

/* A relative path depends on where the script is by then, and the others are not one known file. */
static const char UNKNOWN_FILES[] = "@([!/]*/*|*[$`*?{<\\\\]*|/dev/null|/dev/stdin|/dev/fd/*)";

struct scan {
    const char *script; /* This is $0. */
    char *variables;    /* It is an envz vector of those that the script has set so far. */
    size_t variables_size;
    int depth;
    struct script_trust *out;
};

static bool matches(const char *text, const char *pattern) {
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Copies the next word or operator without its quotes. Returns false at the line's end. */
static bool next_word(const char **line, char word[PATH_MAX]) {
    const char *start = *line + strspn(*line, " \t\r");
    const char *at = start;
    int quote = 0;
    word[0] = '\0';
    for (int depth = 0; *at && (depth || quote || !strchr(" \t\r;&|()", *at)); at++) {
        if (!depth && (quote ? *at == quote : !!strchr("\"'`", *at)))
            quote = quote ? 0 : *at;
        if (!strchr("\"'", *at))
            text_append(word, PATH_MAX, "%c", *at);
        depth += text_after(at, "$(") ? 1 : -(depth && *at == ')');
    }
    if (at == start && *at)
        text_format(word, PATH_MAX, "%c", *at++);
    *line = at;
    return *start && *start != '#';
}

/* Works out a path that starts with a variable, or with the script's own directory. Any other
 * word comes back as it is. */
static struct formatted expand(const struct scan *scan, const char *file, const char *word) {
    const char *rest = word;
    while (strpbrk(rest, "$)}`"))
        rest = strchrnul(rest + 1, '/');
    struct formatted start = text_formatted("%.*s", (int)(rest - word), word);
    const char *self = strstr(start.text, "BASH_SOURCE") ? file : scan->script;
    for (size_t i = 0; i < COUNT_OF(OWN_DIRECTORY); i++)
        if (matches(start.text, OWN_DIRECTORY[i]))
            return text_formatted("%.*s%s", (int)(strrchr(self, '/') - self), self, rest);
    const char *name = start.text + strspn(start.text, "${");
    if (matches(start.text, "${*}"))
        *strrchr(start.text, '}') = '\0';
    const char *value = envz_get(scan->variables, scan->variables_size, name);
    return value ? text_formatted("%s%s", value, rest) : text_formatted("%s", word);
}

/* A variable that is set twice could have either value, so it gets one that names no file. */
static int assign(struct scan *scan, const char *file, char *assignment) {
    const char *name = strsep(&assignment, "=");
    struct formatted value = expand(scan, file, assignment);
    const char *earlier = envz_get(scan->variables, scan->variables_size, name);
    return -envz_add(&scan->variables, &scan->variables_size, name,
                     earlier && !text_equal(earlier, value.text) ? "$" : value.text);
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH limits it
static int check_file(struct scan *scan, const char *path, bool sourced);

/* A name without a slash is looked up in PATH. A file that only root could add may be missing. */
static int check_name(struct scan *scan, const char *name, bool sourced) {
    char dirs[] = SCRIPT_PATH;
    int error = name[0] == '/' ? check_file(scan, name, sourced) : -ENOENT;
    for (char *rest = dirs; name[0] != '/' && error == -ENOENT && rest;)
        error = check_file(scan, FORMAT("%s/%s", strsep(&rest, ":"), name), sourced);
    return error == -ENOENT ? 0 : error;
}

static int check_line(struct scan *scan, const char *file, const char *line) {
    char word[PATH_MAX];
    int error = 0;
    bool is_command = true;
    for (const char *rest = line; !error && next_word(&rest, word);) {
        bool assigns = is_command && matches(word, "+([[:alnum:]_])=*");
        bool sources = is_command && matches(word, "@(.|source)");
        is_command = assigns || text_lists(BEFORE_COMMAND, strlen(BEFORE_COMMAND), word);
        if (assigns)
            error = assign(scan, file, word);
        if (!sources || !next_word(&rest, word))
            continue;
        struct formatted path = expand(scan, file, word);
        if (!path.text[0] || matches(path.text, UNKNOWN_FILES))
            TEXT_FORMAT(scan->out->unchecked, "%s has the line: %s", file, line);
        else
            error = check_name(scan, path.text, true);
    }
    return error;
}

/* With "#!/usr/bin/env NAME", both are checked. Sets *shell if it is a shell. */
static int check_interpreter(struct scan *scan, const char *line, bool *shell) {
    char word[PATH_MAX];
    int error = 0;
    for (bool wanted = true; !error && wanted && next_word(&line, word);) {
        if (matches(word, "@(-*|*=*)"))
            continue;
        error = check_name(scan, word, false);
        wanted = matches(basename(word), "env");
        *shell = matches(word, "*sh");
    }
    return error;
}

static int check_file(struct scan *scan, const char *path, bool sourced) {
    int error = trust_path(path, scan->out->why, sizeof scan->out->why);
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
    if (!words[0] || !matches(basename(words[0]), "@(sh|[bd]ash|[kz]sh|env|perl|python*)"))
        return NULL;
    for (char *const *word = words + 1; *word && !matches(*word, "-*([a-z])c"); word++)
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
