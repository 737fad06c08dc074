#include "base/log.h"
#include "base/text.h"
#include "base/vec.h"
#include "unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

extern const struct unit_test *__start_unit_tests[], *__stop_unit_tests[];

static char log_text[65536];
static char scratch[] = "/tmp/slotmem-unit.XXXXXX";

void log_line(int level, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    TEXT_APPEND(log_text, "<%d> %s\n", level, line);
}

const char *logged(void) {
    return log_text;
}

const char *scratch_dir(void) {
    static char dirs[32][64];
    static size_t count;
    char *dir = dirs[count++ % COUNT_OF(dirs)];
    text_format(dir, sizeof *dirs, "%s/XXXXXX", scratch);
    ck_assert_ptr_nonnull(mkdtemp(dir));
    return dir;
}

void write_file(const char *dir, const char *path, const char *format, ...) {
    char full[PATH_MAX];
    TEXT_FORMAT(full, "%s/%s", dir, path);
    for (char *slash = full + strlen(dir); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(full, 0755);
    }
    FILE *file = fopen(full, "we");
    ck_assert_ptr_nonnull(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    ck_assert_int_eq(fclose(file), 0);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void remove_tree(const char *dir, const char *path) {
    char full[PATH_MAX];
    TEXT_FORMAT(full, "%s/%s", dir, path);
    nftw(full, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

bool runs_all_tests(void) {
    return text_equal(getenv("SLOTMEM_ALL_TESTS") ?: "", "1");
}

uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}

int main(void) {
    umask(022);
    if (!mkdtemp(scratch))
        return EXIT_FAILURE;
    Suite *suite = suite_create("slotmem");
    TCase *group = NULL;
    const char *file = "";
    for (const struct unit_test **each = __start_unit_tests; each < __stop_unit_tests; each++) {
        if (!text_equal(file, (*each)->file)) {
            file = (*each)->file;
            group = tcase_create(strrchr(file, '/') + 1);
            /* Beside a guest and six pools, a test gets little CPU. */
            tcase_set_timeout(group, 1800);
            suite_add_tcase(suite, group);
        }
        tcase_add_test(group, *(*each)->test);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    remove_tree(scratch, "");
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
