#include "fake_node.h"

#define SLOT "/htcondor/" CGROUP_NAME
#define JOB_SCOPE SLOT ".slice/" CGROUP_NAME ".scope"
#define SESSION SLOT "/sshd.slice"

/* The session has the lower PID, so it is the first to be asked for the job's cgroup. */
static void open_with_session(struct fake_node *node) {
    fake_open(node, false);
    fake_starter(node, 81, "slot1_1");
    FAKE(node, 50, 81, ALICE, "sshd", .anon_mib = 150, .scratch = 81,
         .cgroup = SESSION "/sshd.scope");
    FAKE(node, 82, 81, ALICE, .anon_mib = 20, .scratch = 81, .cgroup = JOB_SCOPE);
    fake_cgroup(node, SLOT ".slice", 20, 0, 0);
    fake_cgroup(node, SESSION, 150, 10, 0);
    fake_sample(node, 3);
}

TEST(a_session_in_a_cgroup_apart_counts_once_while_it_lasts) {
    AUTO_NODE node;
    open_with_session(&node);
    ck_assert_str_eq(fake_slot(&node, "slot1_1")->cgroup.path, SLOT ".slice");
    assert_mib(fake_value(&node, SLOT_USED), 180);
    assert_mib(fake_value(&node, SLOT_SHARED), 10);
    assert_mib(fake_value(&node, NODE_SUSPECT), 0);
    fake_restart(&node);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 180);
    fake_exit(&node, 50);
    remove_tree(node.root, "sys/fs/cgroup" SESSION);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 20);
    assert_mib(fake_value(&node, SLOT_PEAK), 180);
}

TEST(a_cgroup_that_the_job_names_like_a_sessions_is_part_of_its_own) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = SLOT_CGROUP "/sshd.slice");
    fake_cgroup(&node, SLOT_CGROUP, 30, 0, 0);
    fake_cgroup(&node, SLOT_CGROUP "/sshd.slice", 30, 0, 0);
    ck_assert_int_eq(chmod(FORMAT("%s/sys/fs/cgroup" SLOT_CGROUP, node.root), 0777), 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    assert_mib(fake_value(&node, SLOT_LIMIT), 128);
}

static void session_has_peaked(struct fake_node *node, int peak_mib) {
    write_file(node->root, "sys/fs/cgroup" SESSION "/memory.peak", "%d\n", peak_mib << 20);
    write_file(node->root, "sys/fs/cgroup" SESSION "/memory.stat",
               "anon %d\nfile 0\nshmem 0\npgsteal 0\npgfault %d\n", 150 << 20, peak_mib * 256);
    fake_sample(node, 1);
}

TEST(a_spike_in_a_session_is_the_jobs_peak) {
    AUTO_NODE node;
    open_with_session(&node);
    session_has_peaked(&node, 160);
    session_has_peaked(&node, 400);
    assert_mib(fake_value(&node, SLOT_USED), 170);
    assert_mib(fake_value(&node, SLOT_PEAK), 390);
    assert_mib(fake_slot(&node, "slot1_1")->peak.upper_bytes, 420);
}

TEST(the_peak_of_the_cgroup_that_all_of_a_slots_sessions_pass_through_is_no_jobs) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_cgroup(&node, SLOT, 0, 0, 0);
    fake_sample(&node, 2);
    node.now = 1010.1;
    const char *paths[] = {SLOT, SLOT ".slice"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct last_reading reading = {.at = node.now, .memory.inode = i + 1};
        reading.memory.peak_bytes = reading.memory.faulted_bytes = (i ? 30 : 900) * MIB;
        TEXT_COPY(reading.path, paths[i]);
        VEC_ADD(&node.sampler.last_peaks.waiting, reading);
    }
    fake_history(&node, "slot1_1", 5, 2);
    fake_sample(&node, 1);
    ck_assert_uint_eq(node.sampler.ledger.jobs.count, 1);
    assert_mib(node.sampler.ledger.jobs.at[0].subject.value[SLOT_PEAK], 30);
}
