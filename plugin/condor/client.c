#include "condor/client.h"

#include "linux/proc.h"

enum { DEFAULT_TIMEOUT_SECONDS = 10, OUTPUT_LIMIT = 4 << 20 };

static bool take_dir(struct condor *condor, const char *prefix, const char *suffix) {
    return access(FORMAT("%s%s/condor_status", prefix, suffix), X_OK) == 0 &&
           TEXT_FORMAT(condor->dir, "%s%s", prefix, suffix);
}

struct condor condor_find_tools(const char *root, int startd) {
    struct condor condor = {0};
    char program[DIR_SIZE] = "";
    if (startd >= 0) {
        proc_read_variable(startd, "CONDOR_CONFIG", condor.config_file, sizeof condor.config_file);
        proc_read_link(startd, "exe", program, sizeof program);
    }
    char *sbin = strstr(program, "/sbin/condor_startd");
    if (sbin)
        *sbin = '\0';
    if (!(sbin && take_dir(&condor, program, "/bin")) && !take_dir(&condor, root, "/usr/bin") &&
        !take_dir(&condor, root, "/usr/local/bin"))
        condor.dir[0] = '\0';
    return condor;
}

static struct child_result run(const struct condor *condor, const char *const *words,
                               double timeout, child_reader *reader, void *context) {
    char path[PATH_MAX];
    char config[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", condor->dir, words[0]);
    TEXT_FORMAT(config, "CONDOR_CONFIG=%s", condor->config_file);
    char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C",
                           condor->config_file[0] ? config : NULL, NULL};
    words += !condor->as_caller;
    size_t count = 0;
    while (words[count])
        count++;
    AUTO_FREE const char **line = calloc(count + 2, sizeof *line);
    if (!line)
        return (struct child_result){CHILD_NOT_STARTED, .code = ENOMEM};
    line[0] = condor->as_caller ? "/usr/bin/env" : path;
    memcpy((void *)(line + 1), (const void *)words, count * sizeof *line);
    return child_stream(&(struct child_request){(char *const *)line,
                                                condor->as_caller ? environ : environment, timeout,
                                                OUTPUT_LIMIT},
                        reader, context);
}

static char *run_tool(struct condor *condor, const char *const *words, bool *succeeded,
                      child_reader *reader, void *context) {
    if (!condor->dir[0] && !condor->as_caller) {
        TEXT_COPY(condor->problem, "HTCondor's tools are not in /usr/bin or beside it");
        return NULL;
    }
    double timeout = condor->timeout_seconds ? condor->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    struct child_result result = run(condor, words, timeout, reader, context);
    char end[64];
    char said[120];
    child_describe(&result, timeout, end, sizeof end);
    text_line(said, sizeof said, result.output ? result.output : "no output");
    TEXT_FORMAT(condor->problem, "%s: %s: %s", words[0], end,
                result.truncated ? "over 4 MiB of output" : said);
    if (succeeded)
        *succeeded = child_succeeded(&result);
    if (result.end == CHILD_EXITED && (succeeded || !result.code) && !result.truncated)
        return result.output ? result.output : strdup("");
    free(result.output);
    return NULL;
}

char *condor_run(struct condor *condor, const char *const *words, bool *succeeded) {
    return run_tool(condor, words, succeeded, NULL, NULL);
}

bool condor_stream(struct condor *condor, const char *const *words, child_reader *reader,
                   void *context) {
    char *warnings = run_tool(condor, words, NULL, reader, context);
    bool succeeded = warnings;
    free(warnings);
    return succeeded;
}

void condor_file_setting(struct condor *condor, const char *name, char *out, size_t size) {
    AUTO_FREE char *text = CONDOR_RUN(condor, "condor_config_val", name);
    out[0] = '\0';
    /* The value is the last line, after any warnings about the files. */
    for (char *rest = text, *line; text && (line = text_split(&rest, '\n'));)
        text_line(out, size, line);
}

struct condor condor_as_caller(void) {
    return (struct condor){.as_caller = true, .timeout_seconds = 3600};
}
