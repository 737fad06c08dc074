#include "base/system.h"
#include "unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WRITERS = 4, VERSIONS = 200, LENGTH = 20000 };

static char synced[256];

/* This takes the place of the C library's. It notes what is synced, under its name at the time. */
int fsync(int descriptor) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    char path[PATH_MAX] = "";
    if (readlink(FORMAT("/proc/self/fd/%d", descriptor), path, sizeof path - 1) > 0)
        TEXT_APPEND(synced, "%s ", basename(path));
    return (int)syscall(SYS_fsync, descriptor);
}

static unsigned entries(const char *dir) {
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    unsigned count = 0;
    ck_assert_ptr_nonnull(listing);
    while (readdir(listing))
        count++;
    return count - 2;
}

static const char *version(char letter) {
    static char text[LENGTH + 1];
    return memset(text, letter, LENGTH);
}

static char assert_whole(const char *dir) {
    AUTO_FREE char *text = NULL;
    ck_assert_int_eq(file_load(AT_FDCWD, FORMAT("%s/file", dir), LENGTH, &text), LENGTH);
    ck_assert(text_equal(text, version(text[0])));
    return text[0];
}

TEST(processes_that_replace_a_file_at_once_each_give_a_whole_version) {
    const char *dir = scratch_dir();
    ck_assert_int_eq(file_replace_for_boot(dir, "file", version('0'), 0644), 0);
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork())
            continue;
        for (int i = 0; i < VERSIONS; i++)
            if (file_replace_for_boot(dir, "file", version((char)('a' + writer)), 0644))
                _exit(1);
        _exit(0);
    }
    for (int left = WRITERS, status = 0; left; left -= waitpid(-1, &status, WNOHANG) > 0) {
        ck_assert_int_eq(status, 0);
        assert_whole(dir);
    }
    assert_whole(dir);
}

static void die_while_writing(const char *dir) {
    int status;
    if (!fork()) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){LENGTH / 2, LENGTH / 2});
        signal(SIGXFSZ, SIG_DFL);
        _exit(file_replace(dir, "file", version('x'), 0644));
    }
    wait(&status);
    ck_assert(WIFSIGNALED(status));
}

TEST(killed_writers_leave_the_old_version_and_one_hidden_draft) {
    const char *dir = scratch_dir();
    ck_assert_int_eq(file_replace(dir, "file", version('a'), 0644), 0);
    for (int i = 0; i < 3; i++)
        die_while_writing(dir);
    ck_assert_int_eq(assert_whole(dir), 'a');
    ck_assert_uint_eq(entries(dir), 2);
    ck_assert_int_eq(access(FORMAT("%s/.file.0.new", dir), F_OK), 0);

    char text[8];
    ck_assert_int_eq(file_replace(dir, "file", "short", 0644), 0);
    ck_assert_int_eq(file_peek(AT_FDCWD, FORMAT("%s/file", dir), text, sizeof text), 5);
    ck_assert_uint_eq(entries(dir), 1);
    die_while_writing(dir);
    ck_assert_int_eq(file_remove(dir, "file"), 0);
    ck_assert_uint_eq(entries(dir), 0);
    ck_assert_int_eq(file_remove(dir, "file"), -ENOENT);
}

TEST(a_link_in_the_place_of_a_draft_is_not_written_through) {
    const char *dir = scratch_dir();
    char text[8];
    write_file(dir, "other", "kept");
    ck_assert_int_eq(symlink("other", FORMAT("%s/.file.0.new", dir)), 0);
    ck_assert_int_eq(link(FORMAT("%s/other", dir), FORMAT("%s/.file.1.new", dir)), 0);
    ck_assert_int_eq(file_replace(dir, "file", version('a'), 0644), 0);
    file_peek(AT_FDCWD, FORMAT("%s/other", dir), text, sizeof text);
    ck_assert_str_eq(text, "kept");
}

TEST(the_text_reaches_the_disk_before_its_name_and_only_where_that_is_wanted) {
    const char *top = scratch_dir();
    struct formatted dir = text_formatted("%s/state", top);
    synced[0] = '\0';
    ck_assert_int_eq(file_replace(dir.text, "file", "a", 0644), 0);
    struct formatted expected = text_formatted("%s .file.0.new state ", basename(top));
    ck_assert_str_eq(synced, expected.text);
    synced[0] = '\0';
    ck_assert_int_eq(file_replace_for_boot(dir.text, "file", "b", 0644), 0);
    ck_assert_str_eq(synced, "");
    ck_assert_int_eq(file_remove(dir.text, "file"), 0);
    ck_assert_str_eq(synced, "state ");
}
