/* The node changes in the middle of a sample. Whichever step is next, the result is the same. */
#include "fake_node.h"
#include "sample/steps.h"

#define EACH_STEP(step) for (size_t step = 0; SAMPLE_STEPS[step]; step++)
#define assert_mib_at(step, bytes, mib)                                                            \
    ck_assert_msg(fabs((bytes) / MIB - (mib)) < 0.01, "before step %zu: %s is %g MiB, not %d",     \
                  step, #bytes, (bytes) / MIB, mib)

/* Of 100 MiB, made by alice's process 82. `detached` is an uptime. */
static void write_segment(const struct fake_node *node, int attached, double detached) {
    write_file(node->root, "proc/sysvipc/shm",
               "0 5 600 9 82 82 %d 1000 1000 1000 1000 0 %.0f 1700001001 %d 0\n", attached,
               1.7e9 + detached, 100 << 20);
}

static void run_job(struct fake_node *node, int shmem_mib) {
    FAKE(node, 82, 81, ALICE, .started = 1000, .anon_mib = 20, .shmem_mib = shmem_mib,
         .scratch = 81);
}

TEST(a_job_that_starts_in_a_stall_has_its_segment) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter(&node, 81, "slot1_1");
        fake_sample(&node, 1);
        fake_stall(&node, step);
        run_job(&node, 0);
        write_segment(&node, 0, 0);
        fake_resume(&node);
        fake_sample(&node, 1);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        fake_exit(&node, 81);
        fake_exit(&node, 82);
        fake_sample(&node, 3);
        assert_mib_at(step, fake_value(&node, NODE_LEFTOVER), 100);
    }
}

static void move_segment_in_a_stall(size_t step, bool attach) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    run_job(&node, attach ? 0 : 100);
    write_segment(&node, !attach, 0);
    fake_sample(&node, 2);
    if (attach) /* It has been busy, so its counters are due. */
        FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 20, .faults = 1, .scratch = 81);
    fake_stall(&node, step);
    run_job(&node, attach ? 100 : 0);
    write_segment(&node, attach, attach ? 0 : node.now + 1);
    fake_resume(&node);
    assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
    fake_sample(&node, 3);
    assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
    assert_mib_at(step, fake_value(&node, SLOT_PEAK), 120);
}

TEST(a_segment_that_is_attached_in_a_stall_counts_once) {
    EACH_STEP (step)
        move_segment_in_a_stall(step, true);
}

TEST(a_segment_that_is_detached_in_a_stall_counts_once) {
    EACH_STEP (step)
        move_segment_in_a_stall(step, false);
}

TEST(a_job_that_ends_unnamed_in_a_stall_gets_its_name_from_the_history) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter(&node, 81, "slot1_9");
        run_job(&node, 0);
        fake_sample(&node, 2);
        fake_stall(&node, step);
        fake_exit(&node, 81);
        fake_history(&node, "slot1_9", 9, 3);
        fake_resume(&node);
        fake_sample(&node, 1);
        const struct job *job = &node.sampler.ledger.jobs.at[0];
        ck_assert_msg(!strcmp(job->subject.who.job_id, "7.9"), "before step %zu: no name", step);
        assert_mib_at(step, job->subject.value[SLOT_PEAK], 20);
        ck_assert_uint_eq(node.sampler.ledger.last_serial, 1);
    }
}

static void start_in_cgroup(struct fake_node *node, pid_t starter, int anon_mib, int shmem_mib) {
    fake_starter(node, starter, "slot1_1");
    FAKE(node, starter + 1, starter, ALICE, .anon_mib = anon_mib, .cgroup = SLOT_CGROUP);
    fake_cgroup(node, SLOT_CGROUP, anon_mib, shmem_mib, 0);
}

TEST(a_job_that_starts_in_a_stall_is_not_taken_for_a_dead_one) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_sample(&node, 2);
        fake_stall(&node, step);
        start_in_cgroup(&node, 81, 20, 100);
        fake_resume(&node);
        fake_sample(&node, 4);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        assert_mib_at(step, fake_value(&node, NODE_LEFTOVER), 0);
    }
}

TEST(a_job_that_takes_over_a_cgroup_in_a_stall_keeps_its_memory_apart) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        start_in_cgroup(&node, 81, 10, 8);
        fake_sample(&node, 2);
        fake_stall(&node, step);
        fake_exit(&node, 81);
        fake_exit(&node, 82);
        start_in_cgroup(&node, 91, 20, 8 + 100);
        fake_resume(&node);
        fake_sample(&node, 4);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        assert_mib_at(step, fake_value(&node, NODE_LEFTOVER), 8);
        assert_mib_at(step, node.sampler.ledger.jobs.at[0].subject.value[SLOT_PEAK], 18);
    }
}
