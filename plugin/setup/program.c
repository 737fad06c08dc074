#include "setup/program.h"

#include "base/trust.h"

enum { MAX_WORDS = 16, OUTPUT_LIMIT = 1 << 18 };

struct child_result program_result(const char *const *words) {
    const char *line[MAX_WORDS] = {"/usr/bin/env", "--chdir=/", "PATH=" SCRIPT_PATH, "LC_ALL=C"};
    for (size_t count = 4; *words && count < MAX_WORDS - 1; count++)
        line[count] = *words++;
    return child_run(
        &(struct child_request){(char *const *)line, environ, PROGRAM_SECONDS, OUTPUT_LIMIT});
}

char *program_output(struct plan *plan, const char *const *words) {
    struct child_result result = program_result(words);
    if (child_succeeded(&result))
        return result.output ? result.output : strdup("");
    char command[512] = "";
    for (; *words; words++)
        TEXT_APPEND(command, "%s%s", command[0] ? " " : "", *words);
    char said[700] = "";
    child_describe(&result, PROGRAM_SECONDS, said, sizeof said);
    for (char *rest = result.output, *each; result.output && (each = text_split(&rest, '\n'));)
        TEXT_APPEND(said, "\n  %s", each);
    plan_fail(plan, "`%s` failed, with %s", command, said);
    free(result.output);
    return NULL;
}

bool program_succeeds(struct plan *plan, const char *const *words) {
    char *output = program_output(plan, words);
    bool succeeded = output != NULL;
    free(output);
    return succeeded;
}
