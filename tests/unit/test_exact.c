#include "fake_node.h"

#define CGROUP "/htcondor/condor" CGROUP_NAME

/* As after a read that took this long. */
static void spend(struct fake_node *node, size_t job, double seconds) {
    node->sampler.ledger.jobs.at[job].credit_seconds = -seconds;
}

TEST(slow_reads_are_rationed_and_the_job_is_then_at_least_its_largest_process) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 5);
    fake_sample(&node, 2);
    spend(&node, 0, 2);
    FAKE(&node, 83, 82, ALICE, .forked = true, .anon_mib = 900);
    FAKE(&node, 84, 82, ALICE, .forked = true, .anon_mib = 100);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 900);
    node.now += 300;
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 1005);
}

TEST(forks_that_have_never_been_read_are_unknown) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    fake_sample(&node, 2);
    spend(&node, 0, 2);
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 50);
    fake_sample(&node, 1);
    assert_unknown(fake_value(&node, SLOT_USED));
}

TEST(a_leftover_that_cannot_be_read_is_not_billed_to_the_next_job) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 5, .cgroup = CGROUP);
    fake_cgroup(&node, CGROUP, 5, 0, 0);
    fake_sample(&node, 2);
    spend(&node, 0, 2);
    FAKE(&node, 83, 82, ALICE, .forked = true, .anon_mib = 50, .cgroup = CGROUP);
    FAKE(&node, 84, 82, ALICE, .forked = true, .anon_mib = 45, .cgroup = CGROUP);
    fake_exit(&node, 81);
    fake_starter(&node, 85, "slot1_1");
    FAKE(&node, 86, 85, BOB, .anon_mib = 20, .cgroup = CGROUP);
    fake_cgroup(&node, CGROUP, 120, 0, 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 20);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 50);
}
