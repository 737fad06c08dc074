/* HTCondor's tools and files go wrong. Jobs are still measured, and nothing is made up. */
#include "base/text.h"
#include "fake_node.h"

#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int times_logged(const char *text, const char *part) {
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

/* The node has been opened, and something in it broken. */
static void assert_outage(struct fake_node *node, const char *cause) {
    const char *since = strchr(logged(), '\0');
    fake_starter(node, 81, "slot1_1");
    FAKE(node, 82, 81, ALICE, .anon_mib = 140);
    fake_sample(node, 3);
    assert_mib(fake_value(node, SLOT_USED), 140);
    ck_assert_double_eq(fake_value(node, NODE_STARTD_UP), 0);
    assert_unknown(fake_value(node, SLOT_ALLOCATED));
    assert_unknown(fake_value(node, SLOT_USED_RATIO));
    assert_unknown(fake_value(node, NODE_ALLOCATED));
    assert_contains(since, cause);

    fake_install_condor(node);
    fake_sample(node, 5);
    assert_mib(fake_value(node, SLOT_EXCEEDED), 12);
    ck_assert_int_eq(times_logged(since, "does not answer"), 1);
    ck_assert_int_eq(times_logged(since, "answers again"), 1);
    for (const char *at = since; *at; at++)
        ck_assert(*at == '\n' || (*at >= ' ' && *at <= '~'));
}

TEST(tools_that_print_nonsense_make_sizes_unknown_until_they_are_mended) {
    static const char *const FAULTS[][3] = {
        {"condor_status", "head -c 100000 /bin/sh", "printed no slot"},
        {"condor_status", "printf '\\033[2J\\377%%n'; kill -KILL $$", "signal 9"},
        {"condor_status", "yes | head -c 4200000", "over 4 MiB"},
        {"condor_config_val", "echo EXECUTE = 7", "no EXECUTE"}};
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_tool(&node, FAULTS[i][0], FAULTS[i][1]);
        assert_outage(&node, FAULTS[i][2]);
    }
}

TEST(tools_that_are_missing_make_sizes_unknown_until_they_are_back) {
    static const char *const FAULTS[][2] = {{"condor_status", "tools are not in"},
                                            {"condor_config_val", "No such file"}};
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_tool(&node, FAULTS[i][0], "");
        remove_tree(node.root, FORMAT("usr/bin/%s", FAULTS[i][0]));
        assert_outage(&node, FAULTS[i][1]);
    }
}

enum odd_file { FIFO, LINK, GIGABYTE, ODD_FILES };

static void make_odd_file(const struct fake_node *node, const char *name, enum odd_file kind) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", node->root, name);
    unlink(path);
    if (kind == GIGABYTE)
        write_file(node->root, name, "%s", "");
    ck_assert_int_eq(kind == FIFO   ? mkfifo(path, 0644)
                     : kind == LINK ? symlink("/dev/zero", path)
                                    : truncate(path, 1 << 30),
                     0);
}

static long peak_mib(void) {
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss / 1024;
}

TEST(an_address_file_that_is_a_fifo_a_link_or_a_gigabyte_is_not_read) {
    long before = peak_mib();
    for (enum odd_file kind = FIFO; kind < ODD_FILES; kind++) {
        AUTO_NODE node;
        fake_open(&node, false);
        make_odd_file(&node, "address", kind);
        assert_outage(&node, kind == GIGABYTE ? "larger than" : "not a regular file");
    }
    ck_assert_int_lt(peak_mib() - before, 64);
}

TEST(a_history_file_that_is_a_fifo_a_link_or_a_gigabyte_hides_no_later_ending) {
    long before = peak_mib();
    for (enum odd_file kind = FIFO; kind < ODD_FILES; kind++) {
        AUTO_NODE node;
        fake_open_with_job(&node);
        const char *since = strchr(logged(), '\0');
        make_odd_file(&node, "history", kind);
        fake_sample(&node, 3);
        assert_mib(fake_value(&node, SLOT_USED), 30);
        ck_assert_int_eq(times_logged(since, "cannot read /history"), kind != GIGABYTE);
        ck_assert_int_eq(times_logged(since, "not a regular file"), kind != GIGABYTE);

        remove_tree(node.root, "history");
        fake_exit(&node, 81);
        fake_history(&node, "slot1_1", 0, 7);
        fake_sample(&node, 1);
        ck_assert_str_eq(job_ended_how(&node.sampler.ledger.jobs.at[0]), "signal 9");
    }
    ck_assert_int_lt(peak_mib() - before, 64);
}
