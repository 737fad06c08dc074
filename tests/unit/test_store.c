#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "base/trust.h"
#include "store/journal.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool exists(const char *dir, const char *name) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", dir, name);
    return access(path, F_OK) == 0;
}

TEST(a_damaged_or_newer_document_is_set_aside) {
    const char *dir = scratch_dir();
    write_file(dir, "a.json", "{\"format\":1,");
    write_file(dir, "b.json", "{\"format\":2}");
    ck_assert_ptr_null(document_load(dir, "a.json", false));
    ck_assert_str_eq(logged(), "");
    ck_assert_ptr_null(document_load(dir, "a.json", true));
    ck_assert_ptr_null(document_load(dir, "b.json", true));
    ck_assert(exists(dir, "a.json.damaged") && exists(dir, "b.json.damaged"));
    assert_contains(logged(), "its format is not 1");
}

TEST(special_and_outsized_files_are_refused_at_once) {
    const char *dir = scratch_dir();
    AUTO_CLOSE int parent = open(dir, O_RDONLY | O_DIRECTORY);
    char *text;
    write_file(dir, "long", "%100s", "");
    ck_assert_int_eq(mkfifoat(parent, "fifo", 0600), 0);
    ck_assert_int_eq(symlinkat("long", parent, "link"), 0);
    ck_assert_int_eq(file_load(parent, "fifo", 999, &text), -EINVAL);
    ck_assert_int_eq(file_load(parent, "link", 999, &text), -ELOOP);
    ck_assert_int_eq(file_load(parent, "long", 99, &text), -EFBIG);
}

TEST(a_file_is_trusted_only_if_its_dirs_are) {
    const char *dir = scratch_dir();
    char path[PATH_MAX];
    char why[PATH_MAX];
    write_file(dir, "script", "x");
    TEXT_FORMAT(path, "%s/script", dir);
    ck_assert_int_eq(trust_path(path, why, sizeof why), 0);
    ck_assert_int_eq(chmod(dir, 0777), 0);
    ck_assert_int_eq(trust_path(path, why, sizeof why), -EPERM);
    assert_contains(why, "others can write");
    ck_assert_int_eq(file_replace(dir, "state", "x", 0600), -EPERM);
}

struct numbers {
    double count, last;
};

static void follow(const json_t *entry, void *context) {
    struct numbers *seen = context;
    ck_assert(!seen->count++ || get_number(entry, "n") == seen->last + 1);
    seen->last = get_number(entry, "n");
}

static void append(const char *dir, int number, const char *padding) {
    bool failing = false;
    struct builder entry = builder_begin_document();
    put_number(&entry, "n", number);
    put_text(&entry, "padding", padding);
    ck_assert_int_eq(journal_append(dir, "j", builder_end(&entry), false, &failing), 0);
}

TEST(a_torn_line_costs_only_itself) {
    const char *dir = scratch_dir();
    struct numbers seen = {0};
    write_file(dir, "j", "{\"format\":1,\"n\":1}\n{\"format\":1,\"n");
    append(dir, 2, "");
    ck_assert_int_eq(journal_read(dir, "j", follow, &seen), 1);
    ck_assert_double_eq(seen.count, 2);
}

TEST(a_journal_is_bounded_and_keeps_the_newest) {
    static char padding[1 << 17];
    const char *dir = scratch_dir();
    struct numbers seen = {0};
    memset(padding, 'x', sizeof padding - 1);
    for (int number = 1; number <= 100; number++)
        append(dir, number, padding);
    ck_assert_int_eq(journal_read(dir, "j", follow, &seen), 0);
    ck_assert_double_eq(seen.last, 100);
    ck_assert_double_eq(seen.count, 36);
}

static struct child_result shell(const char *line, double timeout_seconds) {
    const char *words[] = {"/bin/sh", "-c", line, NULL};
    const char *environment[] = {"PATH=/usr/bin:/bin", NULL};
    return child_run(&(struct child_request){(char *const *)words, (char *const *)environment,
                                             timeout_seconds, 16});
}

TEST(a_childs_status_arrives_even_when_sigchld_is_ignored) {
    signal(SIGCHLD, SIG_IGN);
    struct child_result result = shell("echo out; echo err >&2; exit 3", 60);
    ck_assert(result.end == CHILD_EXITED && result.code == 3);
    ck_assert_str_eq(result.output, "out\nerr\n");
    free(result.output);
    result = shell("kill -USR1 $$", 60);
    ck_assert(result.end == CHILD_SIGNALLED && result.code == SIGUSR1);
}

TEST(a_child_that_ignores_sigterm_is_killed_and_a_flood_is_cut) {
    struct child_result result = shell("trap '' TERM; exec sleep 600", 0.2);
    ck_assert_int_eq(result.end, CHILD_TIMED_OUT);
    result = shell("head -c 1000000 /dev/zero", 60);
    ck_assert(child_succeeded(&result) && result.truncated && result.length == 16);
    free(result.output);
}
