/* Replays the corpus as a unit test. A parser must take each good-* file and no bad-* file, and
 * survive every beginning of each, as a file that was cut short gives. */
#include "../unit/unit.h"
#include "base/file.h"
#include "base/text.h"
#include "fuzz.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *fuzz_dir(void) {
    static const char *dir;
    if (!dir)
        dir = scratch_dir();
    return dir;
}

static void replay_file(const struct fuzz_target *target, const char *path) {
    char *input;
    ssize_t length = file_load(AT_FDCWD, path, 1 << 16, &input);
    ck_assert_msg(length >= 0, "cannot read %s", path);
    for (ssize_t cut = 0; cut < length; cut++)
        fuzz_run(target, input, (size_t)cut);
    bool found = fuzz_run(target, input, (size_t)length);
    free(input);
    ck_assert_msg(!strstr(path, found ? "/bad-" : "/good-"), "%s was %s", path,
                  found ? "taken" : "refused");
}

TEST(each_parser_survives_its_corpus) {
    EACH_TARGET(target) {
        char pattern[PATH_MAX];
        glob_t files;
        TEXT_FORMAT(pattern, "tests/fuzz/corpus/%s/*", (*target)->name);
        ck_assert_msg(glob(pattern, 0, NULL, &files) == 0, "no file is like %s", pattern);
        for (size_t i = 0; i < files.gl_pathc; i++)
            replay_file(*target, files.gl_pathv[i]);
        globfree(&files);
    }
}
