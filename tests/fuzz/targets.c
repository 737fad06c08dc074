/* What the targets share, and those for plugin/base. */
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fuzz.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

bool fuzz_is_label(const char *text, size_t size) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+@#:";
    return memchr(text, '\0', size) && !text[strspn(text, PLAIN)];
}

bool fuzz_run(const struct fuzz_target *target, const void *input, size_t length) {
    AUTO_FREE char *text = calloc(length + 1, 1);
    REQUIRE(text);
    bool found = target->run(memcpy(text, input, length), length);
    return found; // NOLINT(clang-analyzer-unix.Malloc): it does not know AUTO_FREE
}

const char *fuzz_file(const char *name, const char *text, size_t length) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", fuzz_dir(), name);
    AUTO_CLOSE int file = file_open_regular(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0 && file_write_all(file, text, length) == 0);
    return fuzz_dir();
}

TARGET(text) {
    char label[16];
    char line[16];
    TEXT_LABEL(label, text);
    REQUIRE_LABEL(label);
    text_line(line, sizeof line, text);
    for (const char *at = line; *at; at++)
        REQUIRE(*at >= ' ' && *at <= '~');
    double field = text_field(text, "MemAvailable:");
    REQUIRE(field >= 0 || isnan(field));
    return field >= 0;
}

TARGET(amount) {
    bool any = false;
    for (enum unit unit = UNIT_NUMBER; unit <= UNIT_RATIO; unit++) {
        struct amount amount;
        if (!amount_parse(text, unit, &amount))
            continue;
        any = true;
        REQUIRE(isfinite(amount.number) && (!amount.is_share || unit == UNIT_BYTES));
        REQUIRE(show(amount.number, unit).text[0]);
    }
    return any;
}
