#include "base/clock.h"
#include "base/task.h"
#include "fake_kernel.h"
#include "fake_node.h"

#define CGROUP "/htcondor/condor" CGROUP_NAME

/* As after a read that took this long. */
static void spend(struct fake_node *node, size_t job, double seconds) {
    node->sampler.read_budgets.at[job].credit_seconds = -seconds;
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

TEST(a_job_with_no_credit_is_still_read_as_it_crosses_its_allocation) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 100, .started = 1000);
    fake_sample(&node, 3);
    spend(&node, 0, 2);
    node.sampler.read_budgets.at[0].read_seconds = 2;
    /* Half of it has been given up with MADV_FREE. */
    FAKE(&node, 82, 81, ALICE, .anon_mib = 200, .own_mib = 100, .faults = 25600, .started = 1000);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 100);
}

static void run_with(struct fake_node *node, int own_mib, int lazy_pages) {
    write_file(node->root, "proc/vmstat", "pgfault 7\npglazyfree %d\n", lazy_pages);
    FAKE(node, 82, 81, ALICE, .anon_mib = 300, .own_mib = own_mib, .started = 1004);
    fake_sample(node, 1);
}

TEST(an_offender_is_read_once_a_minute_until_the_node_has_lazily_freed_pages) {
    AUTO_NODE node;
    fake_open(&node, false);
    write_file(node.root, "proc/vmstat", "pglazyfree 5\n");
    fake_sample(&node, 2);
    fake_starter(&node, 81, "slot1_1");
    for (int i = 0; i < 3; i++)
        run_with(&node, 300, 5);
    run_with(&node, 299, 5);
    assert_mib(fake_value(&node, SLOT_USED), 300);
    node.now += 60;
    run_with(&node, 299, 5);
    assert_mib(fake_value(&node, SLOT_USED), 299);
    run_with(&node, 298, 6);
    assert_mib(fake_value(&node, SLOT_USED), 298);
    /* The same pages again, which the kernel does not count. */
    run_with(&node, 100, 6);
    assert_mib(fake_value(&node, SLOT_USED), 100);
}

TEST(a_read_that_met_a_child_which_no_sample_saw_is_repeated) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 20, .own_mib = 10, .started = 1000);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_USED), 10);
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 20, .started = 1000);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 20);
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
    fake_starter_as(&node, 85, "slot1_1", "condor_starter", BOB);
    FAKE(&node, 86, 85, BOB, .anon_mib = 20, .cgroup = CGROUP);
    fake_cgroup(&node, CGROUP, 120, 0, 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 20);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 50);
}

TEST(a_job_that_blocks_a_shared_read_holds_up_no_other_and_does_so_once) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    fake_starter(&node, 91, "slot1_2");
    fake_sample(&node, 2);
    node.sampler.pass.patient = false;
    fake_kernel.blocked_mib = 13;
    FAKE(&node, 82, 81, ALICE, .forked = true, .anon_mib = 13, .own_mib = 9);
    FAKE(&node, 92, 91, ALICE, .forked = true, .anon_mib = 20, .own_mib = 15);
    const struct job *other = fake_slot(&node, "slot1_2");
    for (double deadline = clock_uptime() + 30;
         (fake_kernel.blocked_readers < 2 || !other->usage.read_once) &&
         clock_uptime() < deadline;) {
        sampler_run(&node.sampler, node.sampler.pass.wall);
        other = fake_slot(&node, "slot1_2");
    }
    fake_sample(&node, 2);
    assert_mib(fake_slot(&node, "slot1_2")->subject.value[SLOT_USED], 15);
    assert_unknown(fake_value(&node, SLOT_USED));
    ck_assert_int_eq(fake_kernel.blocked_readers, 2);

    fake_kernel.blocked_mib = 0;
    ck_assert_ptr_nonnull(task_result(node.sampler.read_budgets.at[0].task, 30));
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 9);
    ck_assert(node.sampler.read_budgets.at[0].alone);
}

TEST(reads_that_hang_in_every_job_take_a_bounded_number_of_threads) {
    AUTO_NODE node;
    fake_open(&node, false);
    node.sampler.pass.patient = false;
    fake_kernel.blocked_mib = 99;
    for (pid_t starter = 100; starter < 100 + 2 * 140; starter += 2) {
        fake_starter(&node, starter, "slot1_9");
        FAKE(&node, starter + 1, starter, ALICE, .forked = true, .anon_mib = 99);
    }
    for (int round = 0; round < 4; round++) {
        fake_sample(&node, 1);
        node.now += 20;
    }
    for (double deadline = clock_uptime() + 30;
         fake_kernel.blocked_readers < 128 && clock_uptime() < deadline;)
        clock_pause(0.01);
    size_t under_way = 0;
    VEC_EACH (budget, &node.sampler.read_budgets)
        under_way += budget->task != NULL;
    ck_assert_uint_eq(under_way, 96);
    ck_assert_int_eq(fake_kernel.blocked_readers, 96 + MAX_ABANDONED_TASKS);

    fake_kernel.blocked_mib = 0;
    VEC_EACH (budget, &node.sampler.read_budgets)
        task_result(budget->task, 30);
    for (size_t i = 0; i < MAX_ABANDONED_TASKS; i++)
        ck_assert_ptr_nonnull(task_result(node.sampler.pass.abandoned[i], 30));
    node.sampler.pass.patient = true;
    fake_sample(&node, 1);
    ck_assert_ptr_null(node.sampler.pass.abandoned[0]);
}
