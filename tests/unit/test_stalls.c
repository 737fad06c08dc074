/* The node changes in the middle of a sample. Whichever file is read next, the result is the same.
 */
#include "fake_node.h"

/* The body sets `stalled`, so that the loop ends after the sample's last file. */
#define EACH_STEP(step) for (unsigned step = 0, stalled = true; stalled; step++)
#define assert_mib_at(step, bytes, mib)                                                            \
    ck_assert_msg(fabs((bytes) / MIB - (mib)) < 0.01, "before file %u: %s is %g MiB, not %d",      \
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

static void make_segment(struct fake_node *node) {
    run_job(node, 0);
    write_segment(node, 0, 0);
}

static void attach_segment(struct fake_node *node) {
    run_job(node, 100);
    write_segment(node, 1, 0);
}

static void detach_segment(struct fake_node *node) {
    run_job(node, 0);
    write_segment(node, 0, node->now + 1);
}

TEST(a_job_that_starts_in_a_stall_has_its_segment) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter(&node, 81, "slot1_1");
        fake_sample(&node, 1);
        stalled = fake_stalled_sample(&node, step, make_segment);
        ck_assert(stalled || step > 5);
        fake_sample(&node, 1);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        fake_exit(&node, 81);
        fake_exit(&node, 82);
        fake_sample(&node, 3);
        assert_mib_at(step, fake_value(&node, NODE_LEFTOVER), 100);
    }
}

static void move_segment_in_a_stall(void (*before)(struct fake_node *),
                                    void (*change)(struct fake_node *)) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter(&node, 81, "slot1_1");
        before(&node);
        fake_sample(&node, 2);
        /* It has been busy, so its counters are due. */
        FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 20, .faults = 1, .scratch = 81,
             .shmem_mib = before == attach_segment ? 100 : 0);
        stalled = fake_stalled_sample(&node, step, change);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        fake_sample(&node, 3);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        assert_mib_at(step, fake_value(&node, SLOT_PEAK), 120);
    }
}

TEST(a_segment_that_is_attached_in_a_stall_counts_once) {
    move_segment_in_a_stall(make_segment, attach_segment);
}

TEST(a_segment_that_is_detached_in_a_stall_counts_once) {
    move_segment_in_a_stall(attach_segment, detach_segment);
}

static void end_job(struct fake_node *node) {
    fake_exit(node, 81);
    fake_history(node, "slot1_9", 9, 3);
}

TEST(a_job_that_ends_unnamed_in_a_stall_gets_its_name_from_the_history) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter(&node, 81, "slot1_9");
        run_job(&node, 0);
        fake_sample(&node, 2);
        stalled = fake_stalled_sample(&node, step, end_job);
        fake_sample(&node, 1);
        const struct job *job = &node.sampler.ledger.jobs.at[0];
        ck_assert_msg(!strcmp(job->subject.who.job_id, "7.9"), "before file %u: no name", step);
        assert_mib_at(step, job->subject.value[SLOT_PEAK], 20);
        ck_assert_uint_eq(node.sampler.ledger.last_serial, 1);
    }
}

static void start_in_cgroup(struct fake_node *node, pid_t starter, int anon_mib, int shmem_mib) {
    fake_starter(node, starter, "slot1_1");
    FAKE(node, starter + 1, starter, ALICE, .anon_mib = anon_mib, .cgroup = SLOT_CGROUP);
    fake_cgroup(node, SLOT_CGROUP, anon_mib, shmem_mib, 0);
}

static void start_first_job(struct fake_node *node) {
    start_in_cgroup(node, 81, 20, 100);
}

static void start_next_job(struct fake_node *node) {
    fake_exit(node, 81);
    fake_exit(node, 82);
    start_in_cgroup(node, 91, 20, 8 + 100);
}

TEST(a_job_that_starts_in_a_stall_is_not_taken_for_a_dead_one) {
    EACH_STEP (step) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_sample(&node, 2);
        stalled = fake_stalled_sample(&node, step, start_first_job);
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
        stalled = fake_stalled_sample(&node, step, start_next_job);
        fake_sample(&node, 4);
        assert_mib_at(step, fake_value(&node, SLOT_USED), 120);
        assert_mib_at(step, fake_value(&node, NODE_LEFTOVER), 8);
        assert_mib_at(step, node.sampler.ledger.jobs.at[0].subject.value[SLOT_PEAK], 18);
    }
}
