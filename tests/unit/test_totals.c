/* The node's idle memory, which is summed job by job. */
#include "fake_node.h"

static void start_job(struct fake_node *node, pid_t starter, const char *slot, int mib) {
    fake_starter(node, starter, slot);
    FAKE(node, starter + 1, starter, ALICE, .anon_mib = mib, .scratch = starter);
}

TEST(idle_memory_is_what_each_running_job_leaves_of_its_allocation) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, NODE_IDLE), 0);
    start_job(&node, 81, "slot1_1", 30);
    start_job(&node, 91, "slot1_2", 100);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, NODE_IDLE), 98 + 28);
    fake_exit(&node, 81);
    fake_remove_scratch(&node, 81);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 30);
    assert_mib(fake_value(&node, NODE_IDLE), 28);
}

TEST(a_job_that_exceeds_takes_nothing_off_the_idle_memory_of_others) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    start_job(&node, 91, "slot1_2", 300);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, NODE_EXCEEDED), 172);
    assert_mib(fake_value(&node, NODE_IDLE), 98);
}

TEST(a_job_without_a_size_yet_does_not_blank_the_idle_memory) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    start_job(&node, 91, "slot1_3", 20);
    fake_sample(&node, 1);
    assert_unknown(fake_slot(&node, "slot1_3")->subject.value[SLOT_ALLOCATED]);
    assert_mib(fake_value(&node, NODE_IDLE), 98);
}

TEST(idle_memory_is_unknown_while_the_startd_gives_no_sizes) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_tool(&node, "condor_status", "exit 1");
    start_job(&node, 81, "slot1_1", 30);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, NODE_JOBS_USED), 30);
    assert_unknown(fake_value(&node, NODE_IDLE));
}
