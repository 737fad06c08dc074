#include "account/verdict.h"
#include "base/text.h"
#include "fake_node.h"

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

TEST(a_slot_has_no_ratio_until_the_startd_has_answered) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 320);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 320);
    assert_unknown(fake_value(&node, SLOT_USED_RATIO));
    fake_sample(&node, 1);
    ck_assert_double_eq(fake_value(&node, SLOT_USED_RATIO), 2.5);
    ck_assert_str_eq(fake_slot(&node, "slot1_1")->subject.who.job_id, "7.0");
}

TEST(a_reused_pid_is_another_process) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 82, 1, BOB, .anon_mib = 500);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 0);
    assert_mib(fake_value(&node, SLOT_PEAK), 30);
}

TEST(a_process_that_ends_in_mid_read_leaves_no_trace) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 83, 82, ALICE, .forked = true, .anon_mib = 30);
    remove_tree(node.root, "proc/83/status");
    FAKE(&node, 84, 82, ALICE, .forked = true, .anon_mib = 30);
    remove_tree(node.root, "proc/84/smaps_rollup");
    FAKE(&node, 85, 1, .uid = BOB);
    remove_tree(node.root, "proc/85/stat");
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    ck_assert_double_eq(fake_value(&node, SLOT_LIVE), 1);
    ck_assert_double_eq(fake_value(&node, NODE_UNREADABLE), 0);
    ck_assert_str_eq(logged(), "");
}

TEST(a_reused_starter_pid_does_not_adopt_an_earlier_leftover) {
    AUTO_NODE node;
    fake_open(&node, false);
    FAKE(&node, 70, 1, ALICE, .started = 500, .anon_mib = 150, .scratch = 81,
         .scratch_deleted = true);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .scratch = 81);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 150);
}

TEST(another_user_in_a_jobs_namespace_is_only_a_suspect) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 90, 1, BOB, .anon_mib = 200, .scratch = 81);
    FAKE(&node, 91, 1, ALICE, .anon_mib = 5, .scratch = 81);
    FAKE(&node, 92, 1, ALICE, .anon_mib = 60, .cwd = EXECUTE "/dir_81");
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 35);
    assert_mib(fake_value(&node, NODE_SUSPECT), 260);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
}

TEST(a_dir_of_the_same_name_on_another_disk_proves_nothing) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 90, 1, ALICE, .anon_mib = 200,
         .mount = "40 20 8:1 /execute/dir_81/tmp /tmp rw - ext4 /dev/sda1 rw\n");
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
}

#define VOLUME "40 21 253:4 / " EXECUTE "/dir_81 rw - ext4 /dev/dm-4 rw\n"

TEST(a_scratch_volume_proves_only_the_namespace_that_uses_it) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 90, 1, ALICE, .anon_mib = 200, .mount = VOLUME);
    FAKE(&node, 91, 1, ALICE, .anon_mib = 7,
         .mount = VOLUME "41 20 253:4 /tmp /tmp rw - ext4 x rw\n");
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 37);
}

TEST(what_is_left_of_an_ended_jobs_volume_makes_a_suspect) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 90, 1, ALICE, .anon_mib = 200,
         .mount = "41 20 253:4 /tmp /tmp rw - ext4 /dev/mapper/system-tmp rw\n");
    FAKE(&node, 91, 1, ALICE, .anon_mib = 7,
         .mount = "41 20 253:5 /tmp /tmp rw - ext4 /dev/mapper/scratch-slot1_1+180_2 rw\n");
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    assert_mib(fake_value(&node, NODE_SUSPECT), 7);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
}

TEST(what_a_job_leaves_is_leftover_only_once_it_has_settled) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 30);
    ck_assert_double_eq_tol(fake_value(&node, NODE_ZOMBIE_PRESSURE), 0.03, 1e-9);
    ck_assert_str_eq(node.sampler.ledger.owners.at[0].name, "alice");
}

TEST(leftovers_are_unknown_and_not_zero_at_the_start) {
    AUTO_NODE node;
    fake_open(&node, false);
    FAKE(&node, 70, 1, ALICE, .started = 500, .anon_mib = 150, .scratch = 60,
         .scratch_deleted = true);
    for (int sample = 0; sample < 3; sample++) {
        fake_sample(&node, 1);
        assert_unknown(fake_value(&node, NODE_LEFTOVER));
    }
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 150);
}

TEST(ancestry_and_peaks_survive_a_restart_but_not_a_reboot) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 83, 82, ALICE, .started = 1001, .anon_mib = 90);
    fake_sample(&node, 1);
    FAKE(&node, 83, 1, ALICE, .started = 1001, .anon_mib = 10);
    fake_restart(&node);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 40);
    assert_mib(fake_value(&node, SLOT_PEAK), 120);
    assert_mib(fake_value(&node, SLOT_ALLOCATED), 128);
    write_file(node.root, "proc/sys/kernel/random/boot_id", "second\n");
    fake_restart(&node);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_PEAK), 30);
}

TEST(a_request_that_the_startds_first_answer_lacked_comes_with_a_later_one) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    assert_unknown(fake_value(&node, SLOT_REQUESTED));
    fake_slot_ads(&node, "\"Slot.Claim\"\tu\tu\tu\tu\tu\tu\tu\tu\t\"s#7.0#1\"\t100\ttrue\n");
    fake_sample(&node, 8);
    assert_mib(fake_value(&node, SLOT_REQUESTED), 100);
}

TEST(a_user_whose_lookup_failed_is_looked_up_again) {
    AUTO_NODE node;
    fake_open(&node, false);
    uid_t nobody = getpwnam("nobody")->pw_uid;
    FAKE(&node, 70, 1, nobody, .started = 500, .anon_mib = 9, .scratch = 60,
         .scratch_owner = nobody);
    fake_sample(&node, 4);
    struct user *user = node.sampler.ledger.users.at;
    TEXT_FORMAT(user->name, "%u", user->uid);
    ck_assert(!user_name_is_known(user->name));
    node.now += 60;
    fake_sample(&node, 1);
    ck_assert_str_eq(user->name, "nobody");
}

TEST(history_tells_of_a_job_that_no_sample_saw) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_history(&node, "slot1_2", 9, 1);
    fake_sample(&node, 1);
    const struct job *job = &node.sampler.ledger.jobs.at[1];
    ck_assert(job->ending.concluded);
    ck_assert_str_eq(job->subject.who.job_id, "7.9");
    ck_assert_str_eq(job_ended_how(job), "signal 9");
    assert_unknown(job->subject.value[SLOT_PEAK]);
    ck_assert(!fake_slot(&node, "slot1_1")->ending.concluded);
}

TEST(hidden_processes_make_values_unknown_with_one_message) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 1);
    fake_sample(&node, 3);
    assert_unknown(fake_value(&node, SLOT_USED));
    assert_unknown(fake_value(&node, NODE_LEFTOVER));
    assert_mib(fake_value(&node, NODE_AVAILABLE), 500);
    assert_contains(logged(), "hidepid");
    ck_assert_ptr_eq(strchr(logged(), '\n'), strrchr(logged(), '\n'));
}

/* Jobs come and go, fork, and are orphaned at random; the truth is kept beside the fixture. */
TEST(property_each_process_has_one_owner_and_the_parts_sum_to_the_whole) {
    AUTO_NODE node;
    fake_open(&node, false);
    const char *const slots[] = {"slot1_1", "slot1_2"};
    const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "rest"};
    pid_t starter[2] = {0};
    int used[2] = {0};
    int left = 0;
    pid_t next = 100;
    for (uint64_t seed = 1, step = 0; step < 60; step++) {
        uint32_t slot = random_below(&seed, 2);
        if (!starter[slot]) {
            fake_starter(&node, starter[slot] = next++, slots[slot]);
        } else if (random_below(&seed, 6) == 0) {
            fake_exit(&node, starter[slot]);
            left += used[slot];
            starter[slot] = used[slot] = 0;
        } else {
            int mib = 1 + (int)random_below(&seed, 40);
            FAKE(&node, next++, random_below(&seed, 2) ? starter[slot] : 1, ALICE,
                 names[random_below(&seed, 8)], .anon_mib = mib, .scratch = starter[slot]);
            FAKE(&node, next++, 1, ALICE, .anon_mib = 99);
            used[slot] += mib;
        }
        fake_sample(&node, 1);
        for (int i = 0; i < 2; i++) {
            const struct job *job = starter[i] ? fake_slot(&node, slots[i]) : NULL;
            double parts = 0;
            for (size_t p = 0; job && p < job->totals.program_count; p++)
                parts += job->totals.programs[p].bytes;
            assert_mib(job ? job->subject.value[SLOT_USED] : 0, used[i]);
            assert_mib(parts, used[i]);
        }
        assert_mib(fake_value(&node, NODE_JOBS_USED), used[0] + used[1]);
        ck_assert(!(fake_value(&node, NODE_LEFTOVER) > left * MIB));
    }
    fake_sample(&node, 2);
    ck_assert_int_gt(left, 0);
    assert_mib(fake_value(&node, NODE_LEFTOVER), left);
}

TEST(a_step_of_the_clock_does_not_make_two_jobs_of_one) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_history(&node, "slot1_1", 0, 3600);
    fake_sample(&node, 1);
    ck_assert_uint_eq(node.sampler.ledger.jobs.count, 1);
    ck_assert_str_eq(job_ended_how(&node.sampler.ledger.jobs.at[0]), "signal 9");
}

TEST(however_few_descriptors_are_left_a_figure_is_right_or_unknown) {
    int unknowns = 0;
    for (int spare = 0; spare < 6; spare++) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_sample(&node, 2);
        fake_starter(&node, 81, "slot1_1");
        FAKE(&node, 82, 81, ALICE, .anon_mib = 100, .own_mib = 70);
        FAKE(&node, 83, 1, ALICE, .forked = true, .anon_mib = 100, .own_mib = 70, .scratch = 81);
        struct rlimit usual;
        int lowest = dup(0);
        close(lowest);
        getrlimit(RLIMIT_NOFILE, &usual);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)(lowest + spare), usual.rlim_max});
        fake_sample(&node, 1);
        setrlimit(RLIMIT_NOFILE, &usual);
        double used = fake_value(&node, NODE_JOBS_USED);
        ck_assert_msg(isnan(used) || used == 140 * MIB, "%g with %d spare", used / MIB, spare);
        unknowns += isnan(used) != 0;
        fake_sample(&node, 1);
        assert_mib(fake_value(&node, NODE_JOBS_USED), 140);
    }
    ck_assert_int_gt(unknowns, 1);
}

TEST(history_counts_from_the_first_sample_though_its_name_comes_later) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_history(&node, "slot1_2", 8, 1);
    fake_sample(&node, 1);
    node.now += 1;
    fake_history(&node, "slot1_2", 9, 1);
    fake_sample(&node, 1);
    ck_assert_uint_eq(node.sampler.ledger.jobs.count, 1);
    ck_assert_str_eq(node.sampler.ledger.jobs.at[0].subject.who.job_id, "7.9");
}

TEST(a_service_that_a_root_hook_starts_is_not_the_jobs) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 83, 81, .name = "hook");
    FAKE(&node, 84, 83, BOB, .anon_mib = 300);
    FAKE(&node, 85, 84, BOB, .anon_mib = 300);
    FAKE(&node, 86, 83, ALICE, .anon_mib = 4, .scratch = 81);
    FAKE(&node, 89, 83, ALICE, .name = "login", .anon_mib = 50);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 34);

    /* While nothing watches, the service grows, and makes a segment. */
    fake_restart(&node);
    FAKE(&node, 87, 83, BOB, .anon_mib = 100);
    FAKE(&node, 88, 85, BOB, .anon_mib = 100);
    write_file(node.root, "proc/sysvipc/shm",
               "0 5 600 9 85 85 0 1001 1001 1001 1001 0 0 1700001010 %d 0\n", 300 << 20);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 34);

    fake_exit(&node, 81);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 34);
    const struct ledger *ledger = &node.sampler.ledger;
    VEC_EACH (process, &ledger->processes)
        ck_assert_int_eq(fake_may_kill(&node, process->pid),
                         process->pid == 82 || process->pid == 86);
    ck_assert_ptr_null(verdict_leftover_segment(ledger->segments.at));
}

TEST(a_hooks_service_is_no_leftover_of_a_job_whose_user_was_never_seen) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 83, 81, .name = "hook");
    FAKE(&node, 84, 83, BOB, .anon_mib = 300, .scratch = 81, .started = 1000);
    fake_sample(&node, 2);
    fake_exit(&node, 81);
    fake_exit(&node, 83);
    FAKE(&node, 84, 1, BOB, .anon_mib = 300, .scratch = 81, .scratch_deleted = true,
         .started = 1000);
    fake_sample(&node, 12);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
    fake_restart(&node);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
}

TEST(an_execute_disk_may_be_mounted_after_the_start) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    write_file(node.root, "proc/self/mountinfo", "21 20 8:9 / " EXECUTE " rw - xfs x rw\n");
    fake_starter(&node, 91, "slot1_2");
    FAKE(&node, 93, 1, ALICE, .anon_mib = 150,
         .mount = "30 20 8:9 /dir_91/tmp /tmp rw - xfs x rw\n");
    fake_sample(&node, 1);
    assert_mib(fake_slot(&node, "slot1_2")->subject.value[SLOT_USED], 150);
}
