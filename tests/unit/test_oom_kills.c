#include "fake_kernel.h"
#include "fake_node.h"
#include "store/snapshot.h"

#include <sys/socket.h>

#define OTHER_CGROUP "/htcondor/condor_var_lib_condor_execute_slot1_2@n.example"

/* As /dev/kmsg does, this socket gives one record for each read. */
static int kernel = -1;
static unsigned sequence = 1;

static void attach_log(struct fake_node *node) {
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    file_close(&kernel);
    kernel = ends[1];
    struct oom_watch *watch = &node->sampler.oom_kills.watch;
    watch->log = ends[0];
    watch->tried = true;
    watch->sequence = watch->sequence ? watch->sequence : sequence;
}

static void say(const struct fake_node *node, const char *message) {
    char record[1024];
    TEXT_FORMAT(record, "3,%u,%.0f,-;%s\n", ++sequence, node->now * 1e6, message);
    ck_assert_int_gt(write(kernel, record, strlen(record)), 0);
}

static void say_victim(const struct fake_node *node, bool whole_node, pid_t pid) {
    say(node, FORMAT("%s of memory: Killed process %d (work)",
                     whole_node ? "Out" : "Memory cgroup out", pid));
}

static void say_group(const struct fake_node *node, const char *cgroup) {
    say(node, FORMAT("Tasks in %s are going to be killed due to memory.oom.group set", cgroup));
}

/* `limited` is NULL if the node has run out. */
static void say_summary(const struct fake_node *node, const char *limited, const char *cgroup,
                        pid_t pid) {
    say(node, FORMAT("oom-kill:constraint=CONSTRAINT_%s%s,task_memcg=%s,task=work,pid=%d,uid=1000",
                     limited ? "MEMCG,oom_memcg=" : "NONE,global_oom", limited ? limited : "",
                     cgroup, pid));
}

static void say_kill(const struct fake_node *node, const char *limited, const char *cgroup,
                     pid_t pid) {
    say_summary(node, limited, cgroup, pid);
    say_victim(node, !limited, pid);
}

/* The attribute's value after a look at the log, with no sample. Times are shortened to uptimes. */
static const char *published(struct fake_node *node) {
    static char text[OOM_KILLS_TEXT_SIZE];
    fake_kernel.uptime = node->now;
    sampler_run_oom_kills(&node->sampler);
    struct builder out = builder_begin();
    snapshot_put_oom_kills(&out, &node->sampler.oom_kills);
    json_auto_t *snapshot = builder_end(&out);
    if (!snapshot_quote_oom_kills(snapshot, false, text))
        return "undefined";
    for (char *at; (at = strstr(text, ":170000"));)
        memmove(at + 1, at + 7, strlen(at + 7) + 1);
    return text;
}

#define assert_published(node, entries) ck_assert_str_eq(published(node), "\"" entries "\"")

/* The cgroup has no limit, and has had a kill. `ooms` counts the limits that it has reached. */
static void write_killed(struct fake_node *node, const char *cgroup, int peak_mib, int ooms) {
    char dir[PATH_MAX];
    fake_cgroup(node, cgroup, 0, 0, 1);
    TEXT_FORMAT(dir, "%s/sys/fs/cgroup%s", node->root, cgroup);
    write_file(dir, "memory.stat", "anon 0\nfile 0\nshmem 0\npgfault %d\npgsteal 0\n",
               (peak_mib << 20) / getpagesize());
    write_file(dir, "memory.peak", "%d\n", peak_mib << 20);
    write_file(dir, "memory.max", "max\n");
    write_file(dir, "memory.events", "oom %d\noom_kill 1\n", ooms);
}

/* Processes 82 and 83 hold 30 MiB of the 128 in slot1_1. It is 1,006 s after two samples. */
static void open_with_log(struct fake_node *node, int samples) {
    fake_open(node, false);
    attach_log(node);
    fake_sample(node, 2);
    fake_starter(node, 81, "slot1_1");
    FAKE(node, 82, 81, ALICE, .anon_mib = 20, .cgroup = SLOT_CGROUP);
    FAKE(node, 83, 82, ALICE, .anon_mib = 10, .cgroup = SLOT_CGROUP);
    fake_cgroup(node, SLOT_CGROUP, 30, 0, 0);
    write_file(node->root, "sys/fs/cgroup" SLOT_CGROUP "/memory.stat",
               "anon %d\nfile 0\nshmem 0\npgfault 0\npgsteal 0\n", 30 << 20);
    write_file(node->root, "sys/fs/cgroup" SLOT_CGROUP "/memory.peak", "%d\n", 30 << 20);
    fake_sample(node, samples);
    assert_published(node, "");
}

TEST(a_kill_is_the_nodes_only_under_a_limit_above_a_job_within_its_allocation) {
    static const struct {
        const char *limited;
        int peak_mib;
        const char *cause;
    } CASES[] = {{NULL, 100, "node"},       {"/htcondor", 128, "node"},
                 {SLOT_CGROUP, 100, "job"}, {SLOT_CGROUP "/inner", 100, "job"},
                 {"/user.slice", 9, "job"}, {NULL, 200, "job"},
                 {"/htcondor", 200, "job"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_NODE node;
        open_with_log(&node, 2);
        write_killed(&node, SLOT_CGROUP, CASES[i].peak_mib, 0);
        say_kill(&node, CASES[i].limited, SLOT_CGROUP "/inner", 99);
        char expected[64];
        TEXT_FORMAT(expected, "\"slot1_1:1006:%s\"", CASES[i].cause);
        ck_assert_str_eq(published(&node), expected);
        assert_mib(fake_value(&node, SLOT_PEAK), 30);
    }
}

TEST(an_allocation_counts_as_soon_as_the_startd_has_answered) {
    AUTO_NODE node;
    open_with_log(&node, 1);
    assert_unknown(fake_slot(&node, "slot1_1")->sizes.allocated_bytes);
    write_killed(&node, SLOT_CGROUP, 200, 0);
    say_kill(&node, NULL, SLOT_CGROUP, 82);
    assert_published(&node, "slot1_1:1004:job");
}

TEST(a_last_reading_shows_an_excess_once_the_cgroup_has_gone) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    write_killed(&node, SLOT_CGROUP, 200, 0);
    struct last_reading reading = {SLOT_CGROUP, .at = node.now};
    ck_assert_int_eq(cgroup_read(&node.sampler.host.cgroups, SLOT_CGROUP, &reading.memory), 0);
    VEC_ADD(&node.sampler.last_peaks.waiting, reading);
    remove_tree(node.root, "sys/fs/cgroup" SLOT_CGROUP);
    fake_exit(&node, 81);
    say_kill(&node, NULL, SLOT_CGROUP, 99);
    assert_published(&node, "slot1_1:1006:job");
}

static double lent_from_128_mib(uint64_t inode) {
    return inode ? 128 * MIB : NAN;
}

TEST(a_job_that_no_sample_has_met_is_listed_by_its_cgroups_name) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    say_kill(&node, OTHER_CGROUP, OTHER_CGROUP, 92);
    node.now += 2;
    say_kill(&node, NULL, OTHER_CGROUP, 93);
    say_kill(&node, NULL, "/system.slice/cron.service", 94);
    assert_published(&node, "slot1_2:1006:job,slot1_2:1008:node");

    node.now += 2;
    node.sampler.oom_kills.limit_before_loan = lent_from_128_mib;
    write_killed(&node, OTHER_CGROUP, 200, 0);
    say_kill(&node, NULL, OTHER_CGROUP, 95);
    assert_contains(published(&node), ",slot1_2:1010:job");
}

TEST(the_excess_of_a_slots_previous_job_is_not_held_against_the_next) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    fake_cgroup(&node, SLOT_CGROUP, 200, 0, 0);
    fake_sample(&node, 1);
    ck_assert(fake_value(&node, SLOT_PEAK) > 128 * MIB);
    fake_exit(&node, 81);
    remove_tree(node.root, "sys/fs/cgroup" SLOT_CGROUP);
    say_kill(&node, NULL, SLOT_CGROUP, 99);
    assert_published(&node, "slot1_1:1007:node");
}

TEST(processes_killed_in_one_go_are_one_entry_however_the_lines_are_read) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    say_summary(&node, "/htcondor", SLOT_CGROUP, 82);
    assert_published(&node, "");
    say_victim(&node, false, 82);
    assert_published(&node, "slot1_1:1006:node");
    node.sampler.oom_kills.unpublished = false;
    say_group(&node, SLOT_CGROUP);
    for (int i = 0; i < 4; i++) {
        say_victim(&node, false, 83);
        node.now += 0.6;
    }
    assert_published(&node, "slot1_1:1006:node");
    ck_assert(!node.sampler.oom_kills.unpublished);
}

TEST(a_kill_with_no_summary_is_told_by_its_group_and_its_counters) {
    for (int ooms = 0; ooms < 2; ooms++) {
        AUTO_NODE node;
        open_with_log(&node, 2);
        write_killed(&node, OTHER_CGROUP, 100, ooms);
        say_victim(&node, false, 92);
        assert_published(&node, "");
        say_group(&node, OTHER_CGROUP);
        say_victim(&node, true, 82);
        ck_assert_str_eq(published(&node), ooms ? "\"slot1_2:1006:job,slot1_1:1006:node\""
                                                : "\"slot1_2:1006:node,slot1_1:1006:node\"");
    }
}

TEST(a_job_cannot_forge_a_kill_in_another_slot) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    say_victim(&node, true, 5);
    say(&node, "Tasks in /[7]: segfault at 0 in x[1+1]");
    say(&node, "oom-kill:[7]: segfault at 0 in ,pid=82[1+1]");
    write_file(node.root, "sys/fs/cgroup/user/x", "%s", "");
    ck_assert_int_eq(chmod(FORMAT("%s/sys/fs/cgroup/user", node.root), 0777), 0);
    say_kill(&node, NULL, "/user/" CGROUP_NAME, 99);
    say_group(&node, "/user/" CGROUP_NAME);
    assert_published(&node, "");
}

TEST(entries_expire_and_outlast_a_restart) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    say_kill(&node, NULL, SLOT_CGROUP, 82);
    say_kill(&node, OTHER_CGROUP, OTHER_CGROUP, 92);
    assert_published(&node, "slot1_1:1006:node,slot1_2:1006:job");
    fake_restart(&node);
    attach_log(&node);
    sequence -= 4; /* The log is read from its start again. */
    say_kill(&node, NULL, SLOT_CGROUP, 82);
    say_kill(&node, OTHER_CGROUP, OTHER_CGROUP, 92);
    node.now = 1020;
    say_kill(&node, NULL, OTHER_CGROUP, 93);
    node.now = 1060;
    fake_sample(&node, 2);
    assert_published(&node, "slot1_1:1006:node,slot1_2:1006:job,slot1_2:1020:node");
    node.now = 1066;
    assert_published(&node, "slot1_1:1006:node,slot1_2:1020:node");
    node.now = 1006 + 3600;
    assert_published(&node, "slot1_2:1020:node");
}

TEST(a_full_list_drops_the_jobs_own_kills_first) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    const struct oom_kills *kills = &node.sampler.oom_kills;
    for (int i = 0; i <= MAX_OOM_KILLS + 2; i++) {
        char cgroup[CGROUP_SIZE];
        TEXT_FORMAT(cgroup, "/htcondor/condor_var_lib_condor_execute_slot2_%d@n.example", i);
        say_kill(&node, i == 7 || i == MAX_OOM_KILLS + 1 ? cgroup : NULL, cgroup, 1000 + i);
        bool has_first = strstr(published(&node), "slot2_0:");
        ck_assert_int_eq(has_first, i <= MAX_OOM_KILLS + 1);
    }
    ck_assert_uint_eq(kills->list.count, MAX_OOM_KILLS);
    ck_assert_ptr_null(strstr(published(&node), "job"));
    assert_contains(published(&node), ",slot2_258:1006:node\"");
}

TEST(kills_are_unknown_without_the_kernels_log) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_sample(&node, 2);
    node.sampler.pass.patient = false;
    ck_assert_str_eq(published(&node), "undefined");
    write_file(node.root, "dev/kmsg", "%s", "");
    node.sampler.oom_kills.watch.tried = false;
    ck_assert_str_eq(published(&node), "undefined");
    int descriptor;
    ck_assert(isinf(oom_kills_wait(&node.sampler.oom_kills, node.now, &descriptor)));
    ck_assert_int_eq(descriptor, -1);
}

TEST(the_log_is_left_alone_for_a_moment_after_each_read) {
    AUTO_NODE node;
    open_with_log(&node, 2);
    const struct oom_kills *kills = &node.sampler.oom_kills;
    int descriptor;
    ck_assert_double_eq_tol(oom_kills_wait(kills, node.now, &descriptor), 0.1, 1e-6);
    ck_assert_int_eq(descriptor, -1);
    ck_assert_double_eq_tol(oom_kills_wait(kills, node.now + 0.25, &descriptor), 0.75, 1e-6);
    ck_assert_int_eq(descriptor, kills->watch.log);
}
