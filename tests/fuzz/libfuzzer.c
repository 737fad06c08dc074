/* libFuzzer's entry points. $FUZZ_TARGET picks the target; without it, the targets are listed. */
#include "base/log.h"
#include "base/text.h"
#include "fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct fuzz_target *chosen;

/* Formats the line, so that the sanitizers see its arguments. */
void log_line(int level, const char *format, ...) {
    (void)level;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
}

const char *fuzz_dir(void) {
    return getenv("FUZZ_DIR");
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count;
    (void)arguments;
    const char *name = getenv("FUZZ_TARGET");
    EACH_TARGET(target) {
        if (!name)
            puts((*target)->name);
        else if (text_equal((*target)->name, name))
            chosen = *target;
    }
    if (!name)
        exit(EXIT_SUCCESS);
    REQUIRE(chosen && fuzz_dir());
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length) {
    fuzz_run(chosen, input, length);
    return 0;
}
