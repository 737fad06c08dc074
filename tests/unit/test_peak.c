#include "account/peak.h"
#include "base/clock.h"
#include "fake_node.h"
#include "linux/oom_log.h"
#include "sizing/rule.h"

#include <poll.h>
#include <sys/stat.h>

/* A cgroup's figures, in MiB. */
struct figures {
    int anon, cache, peak, faulted, reclaimed, refaulted, ooms;
    bool empty;
};

static void write_cgroup(const struct fake_node *node, struct figures mib) {
    char dir[PATH_MAX];
    TEXT_FORMAT(dir, "%s/sys/fs/cgroup" SLOT_CGROUP, node->root);
    write_file(node->root, "sys/fs/cgroup" SLOT_CGROUP "/memory.swap.current", "0\n");
    int pages = (1 << 20) / getpagesize();
    write_file(dir, "memory.stat",
               "anon %d\nfile %d\nshmem 0\npgfault %d\npgsteal %d\nworkingset_refault_anon 0\n"
               "workingset_refault_file %d\n",
               mib.anon << 20, mib.cache << 20, mib.faulted * pages, mib.reclaimed * pages,
               mib.refaulted * pages);
    write_file(dir, "memory.peak", "%d\n", mib.peak << 20);
    write_file(dir, "memory.max", "%d\n", 512 << 20);
    write_file(dir, "memory.events", "max %d\noom_kill %d\n", mib.reclaimed, mib.ooms);
    write_file(dir, "memory.events.local", "oom %d\n", mib.ooms);
    write_file(dir, "cgroup.events", "populated %d\n", !mib.empty);
}

#define CGROUP_HAS(node, ...) write_cgroup(node, (struct figures){__VA_ARGS__})

/* The job holds 20 MiB. */
static void open_with_cgroup(struct fake_node *node) {
    fake_open(node, false);
    fake_sample(node, 2);
    fake_starter(node, 81, "slot1_1");
    FAKE(node, 82, 81, ALICE, .anon_mib = 20, .cgroup = SLOT_CGROUP);
    CGROUP_HAS(node, 20, .peak = 20, .faulted = 20);
    fake_sample(node, 2);
}

static void expect_bounds(struct figures next, int lower_mib, int upper_mib) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    write_cgroup(&node, next);
    fake_sample(&node, 2);
    fake_restart(&node);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_PEAK), lower_mib);
    assert_mib(fake_slot(&node, "slot1_1")->peak.upper_bytes, upper_mib);
}

TEST(a_spike_between_samples_is_the_peak) {
    expect_bounds((struct figures){20, .peak = 420, .faulted = 420}, 420, 420);
}

TEST(streaming_is_no_part_of_either_bound) {
    expect_bounds((struct figures){20, 492, 512, 20, .reclaimed = 900}, 20, 20);
}

TEST(a_spike_behind_page_cache_is_in_the_upper_bound) {
    expect_bounds((struct figures){20, 492, 512, 320, .reclaimed = 900}, 20, 320);
}

static void expect_peak_after_full_cache(struct figures next, int mib) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    CGROUP_HAS(&node, 20, 492, 512, 20, .reclaimed = 900);
    fake_sample(&node, 1);
    write_cgroup(&node, next);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_PEAK), mib);
}

TEST(a_spike_shows_in_the_cache_that_it_has_pushed_out_and_a_deleted_file_does_not) {
    expect_peak_after_full_cache((struct figures){20, 192, 512, 320, .reclaimed = 1200}, 320);
    expect_peak_after_full_cache((struct figures){20, 192, 512, 999, .reclaimed = 950}, 20);
    expect_peak_after_full_cache((struct figures){20, 192, 512, 999, .reclaimed = 1900}, 20);
}

TEST(the_page_faults_of_a_cgroup_and_of_its_child_are_not_compared) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    CGROUP_HAS(&node, 20, .peak = 60, .faulted = 380);
    fake_sample(&node, 1);
    fake_restart(&node);
    for (int i = 0; i < 2; i++) {
        char dir[PATH_MAX];
        TEXT_FORMAT(dir, "%s/sys/fs/cgroup" SLOT_CGROUP "%s", node.root, i ? "/in" : "");
        mkdir(dir, 0755);
        write_file(dir, "memory.current", "%d\n", 370 << 20);
        write_file(dir, "memory.peak", "%d\n", 420 << 20);
        write_file(dir, "memory.stat", "anon %d\nfile %d\nshmem 0\npgfault %d\npgsteal 0\n",
                   20 << 20, 350 << 20, ((i ? 420 : 780) << 20) / getpagesize());
    }
    fake_sample(&node, 1);
    assert_mib(fake_slot(&node, "slot1_1")->peak.upper_bytes, 420);
}

/* With no cgroup, the job's process has had 200 MiB more for a moment, at 16 pages a fault. */
static void expect_bounds_after_scan(int huge_faults, double upper_mib) {
    AUTO_NODE node;
    fake_open(&node, false);
    write_file(node.root, "proc/vmstat", "thp_fault_alloc 0\n");
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 20, .highest_mib = 20);
    fake_sample(&node, 2);
    write_file(node.root, "proc/vmstat", "thp_fault_alloc %d\n", huge_faults);
    FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 20, .highest_mib = 220, .faults = 3200);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_PEAK), 20);
    assert_mib(fake_slot(&node, "slot1_1")->peak.upper_bytes, upper_mib);
}

TEST(a_mapped_file_is_in_the_upper_bound_only_as_far_as_its_faults_may_have_been_anonymous) {
    expect_bounds_after_scan(0, 32.5);
    expect_bounds_after_scan(10, 52.5);
    expect_bounds_after_scan(500, 220);
}

TEST(a_deleted_file_may_have_been_on_a_tmpfs) {
    expect_bounds((struct figures){20, .peak = 320, .faulted = 20}, 20, 320);
}

TEST(memory_that_is_freed_and_taken_again_is_not_added_up) {
    expect_bounds((struct figures){20, .peak = 30, .faulted = 2000}, 30, 30);
}

TEST(a_job_killed_at_its_limit_has_that_as_its_peak) {
    expect_bounds((struct figures){0, 0, 512, 512, .reclaimed = 300, .ooms = 1}, 512, 512);
}

TEST(rereading_starves_a_job_and_reading_a_file_back_once_does_not) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    CGROUP_HAS(&node, 20, 492, 512, 20, .reclaimed = 500);
    fake_sample(&node, 1);
    CGROUP_HAS(&node, 20, 492, 512, 20, .reclaimed = 1492, .refaulted = 992);
    fake_sample(&node, 1);
    ck_assert(!fake_slot(&node, "slot1_1")->peak.starved);
    CGROUP_HAS(&node, 20, 492, 512, 20, .reclaimed = 2484, .refaulted = 1984);
    fake_sample(&node, 1);
    fake_restart(&node);
    fake_sample(&node, 1);
    ck_assert(fake_slot(&node, "slot1_1")->peak.starved);
}

static const struct job *job_named(const struct fake_node *node, const char *id) {
    const struct job *found =
        VEC_FIND(job, &node->sampler.ledger.jobs, text_equal(job->subject.who.job_id, id));
    ck_assert_ptr_nonnull(found);
    return found;
}

static struct last_reading *add_last_reading(struct fake_node *node, uint64_t inode, int mib) {
    struct last_reading reading = {SLOT_CGROUP, node->now, .memory.inode = inode,
                                   .since = node->now};
    reading.memory.peak_bytes = reading.memory.faulted_bytes = mib * MIB;
    return VEC_ADD(&node->sampler.last_peaks.waiting, reading);
}

TEST(jobs_that_no_sample_saw_get_their_own_last_readings_even_in_one_second) {
    AUTO_NODE node;
    fake_open(&node, false);
    CGROUP_HAS(&node, .empty = true);
    fake_sample(&node, 2);
    node.now = 1010.1;
    add_last_reading(&node, 1, 70);
    fake_history(&node, "slot1_1", 5, 2);
    node.now = 1010.4;
    add_last_reading(&node, 2, 30);
    fake_history(&node, "slot1_1", 6, 0);
    node.now = 1012.2;
    add_last_reading(&node, 3, 50);
    fake_history(&node, "slot1_1", 7, 2);
    fake_sample(&node, 1);
    assert_mib(job_named(&node, "7.5")->subject.value[SLOT_PEAK], 70);
    assert_mib(job_named(&node, "7.6")->subject.value[SLOT_PEAK], 30);
    assert_mib(job_named(&node, "7.7")->subject.value[SLOT_PEAK], 50);
}

TEST(the_last_cgroup_of_a_job_that_checkpoints_is_not_taken_for_the_next_jobs) {
    AUTO_NODE node;
    fake_open(&node, false);
    CGROUP_HAS(&node, .empty = true);
    fake_sample(&node, 2);
    node.now = 1009.2;
    add_last_reading(&node, 1, 50);
    node.now = 1010.3;
    add_last_reading(&node, 2, 60)->since = 1009.4;
    fake_history(&node, "slot1_1", 5, 2);
    node.now = 1012.2;
    add_last_reading(&node, 3, 90)->since = 1010.8;
    fake_history(&node, "slot1_1", 6, 2);
    fake_sample(&node, 1);
    assert_mib(job_named(&node, "7.5")->subject.value[SLOT_PEAK], 60);
    assert_mib(job_named(&node, "7.6")->subject.value[SLOT_PEAK], 90);
}

/* It runs in a slot that the startd has not told of, and has just ended. */
static void run_unnamed_job(struct fake_node *node) {
    fake_open(node, false);
    fake_starter(node, 81, "slot1_9");
    FAKE(node, 82, 81, ALICE, .anon_mib = 20, .scratch = 81);
    fake_sample(node, 2);
    fake_exit(node, 81);
    fake_exit(node, 82);
}

TEST(a_job_keeps_its_peak_however_far_a_busy_startd_is_behind) {
    static const struct { int spawning, reaping; } LATE[] = {{0, 45}, {20, 0}};
    for (size_t i = 0; i < COUNT_OF(LATE); i++) {
        AUTO_NODE node;
        run_unnamed_job(&node);
        fake_sample(&node, LATE[i].reaping * 2 / 3);
        fake_history(&node, "slot1_9", 9, LATE[i].spawning + 3 + LATE[i].reaping);
        fake_sample(&node, 1);
        assert_mib(job_named(&node, "7.9")->subject.value[SLOT_PEAK], 20);
    }
}

TEST(a_late_entry_of_the_slots_previous_job_is_not_taken_for_this_ones) {
    AUTO_NODE node;
    run_unnamed_job(&node);
    double now = node.now;
    node.now = 1000;
    fake_history(&node, "slot1_9", 8, 30);
    node.now = now;
    fake_history(&node, "slot1_9", 9, 3);
    fake_sample(&node, 1);
    assert_mib(job_named(&node, "7.9")->subject.value[SLOT_PEAK], 20);
}

TEST(a_last_reading_and_an_oom_kill_wait_for_a_busy_startd_too) {
    AUTO_NODE node;
    fake_open(&node, false);
    CGROUP_HAS(&node, .empty = true);
    fake_sample(&node, 2);
    add_last_reading(&node, 1, 70);
    struct job *kill = ledger_add_job(&node.sampler.ledger, JOB_ENDING);
    TEXT_COPY(kill->subject.who.slot, "slot1_1");
    kill->ending = (struct job_ending){.at = node.now, .oom_at = node.now, .oom_unplaced = true};
    fake_sample(&node, 60);
    fake_history(&node, "slot1_1", 5, 92);
    fake_sample(&node, 1);
    assert_mib(job_named(&node, "7.5")->subject.value[SLOT_PEAK], 70);
    ck_assert(job_named(&node, "7.5")->ending.oom_killed);
}

TEST(no_history_is_long_waited_for_once_the_startd_has_gone) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_sample(&node, 10);
    ck_assert(VEC_FIND(job, &node.sampler.ledger.jobs, !job->ending.concluded));
    fake_exit(&node, STARTD);
    fake_sample(&node, 1);
    ck_assert(!VEC_FIND(job, &node.sampler.ledger.jobs, !job->ending.concluded));
}

TEST(with_no_last_reading_the_limit_is_the_upper_bound) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_history(&node, "slot1_1", 0, 3);
    fake_sample(&node, 1);
    assert_mib(job_named(&node, "7.0")->subject.value[SLOT_PEAK], 20);
    assert_mib(job_named(&node, "7.0")->peak.upper_bytes, 512);
}

/* Its starter moves files for some samples before and after. */
static double upper_bound_with_no_cgroup_after(int samples) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    fake_sample(&node, 2);
    FAKE(&node, 82, 81, ALICE, .anon_mib = 2);
    fake_sample(&node, samples);
    fake_exit(&node, 82);
    fake_sample(&node, 2);
    fake_restart(&node);
    fake_exit(&node, 81);
    fake_history(&node, "slot1_1", 0, (int)node.now - 1000);
    fake_sample(&node, 2);
    assert_mib(job_named(&node, "7.0")->subject.value[SLOT_PEAK], 2);
    return job_named(&node, "7.0")->peak.upper_bytes;
}

TEST(a_job_that_only_one_sample_met_may_have_needed_its_allocation) {
    assert_mib(upper_bound_with_no_cgroup_after(1), 128);
    assert_mib(upper_bound_with_no_cgroup_after(2), 2);
}

TEST(a_cgroup_is_read_as_it_empties_though_its_base_came_later) {
    AUTO_NODE node;
    fake_open(&node, false);
    CGROUP_HAS(&node, 20, .peak = 90, .faulted = 90);
    /* A real cgroup comes with all of its files at once, and so does one behind a link. */
    char made[PATH_MAX];
    TEXT_FORMAT(made, "%s/sys/fs/cgroup/htcondor", node.root);
    ck_assert_int_eq(rename(made, FORMAT("%s/whole", node.root)), 0);
    struct task *watcher = emptying_start(&node.sampler.host.cgroups, clock_uptime);
    emptying_watch(watcher, "/htcondor");
    ck_assert_int_eq(symlink(FORMAT("%s/whole", node.root), made), 0);
    last_readings readings = {0};
    for (double end = clock_uptime() + 60; !readings.count && clock_uptime() < end;) {
        write_file(node.root, "sys/fs/cgroup" SLOT_CGROUP "/cgroup.events", "populated 0\n");
        clock_pause(0.01);
        emptying_take(watcher, &readings);
    }
    emptying_stop(&watcher);
    ck_assert_uint_gt(readings.count, 0);
    assert_mib(readings.at->memory.peak_bytes, 90);
    VEC_FREE(&readings);
}

TEST(a_running_job_takes_its_last_reading_between_samples) {
    AUTO_NODE node;
    open_with_cgroup(&node);
    struct last_peaks *last = &node.sampler.last_peaks;
    last_peaks_open(last, &node.sampler.pass);
    emptying_watch(last->watcher, "/htcondor");
    struct pollfd wakeup = {emptying_descriptor(last->watcher), POLLIN, 0};
    CGROUP_HAS(&node, 0, .peak = 120, .faulted = 120);
    write_file(node.root, "sys/fs/cgroup" SLOT_CGROUP "/cgroup.events", "populated 0\n");
    ck_assert_int_eq(poll(&wakeup, 1, 60000), 1);
    ck_assert(last_peaks_take_early(last, &node.sampler.ledger));
    assert_mib(fake_value(&node, SLOT_PEAK), 120);
    /* Each write to the fixture may give a reading, but the wake-ups must come to an end. */
    for (int rounds = 0; poll(&wakeup, 1, 0); rounds++) {
        ck_assert(!last_peaks_take_early(last, &node.sampler.ledger));
        ck_assert_int_lt(rounds, 100);
    }
}

TEST(the_kernels_log_gives_the_limit_and_whose_it_was) {
    struct oom_record record;
    ck_assert(!oom_log_parse("6,1,5,-;memory: usage 131000kB, limit 131072kB, failcnt 9", &record));
    assert_mib(record.limit_bytes, 128);
    ck_assert(oom_log_parse("6,2,5,-;oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/a,"
                            "task_memcg=/a/b,task=x,pid=7,uid=1",
                            &record));
    ck_assert_str_eq(record.limited, "/a");
}

static void start_sharers(struct fake_node *node, int own_mib) {
    fake_open_with_job(node);
    node->sampler.read_budgets.at[0].credit_seconds = -100;
    for (pid_t pid = 100; pid < 120; pid++) {
        FAKE(node, pid, 82, ALICE, .shmem_mib = 200);
        write_file(node->root, FORMAT("proc/%d/smaps_rollup", pid),
                   "Pss: 1 kB\nPss_Anon: 0 kB\nPss_Shmem: %d kB\nAnonymous: 0 kB\n", own_mib << 10);
    }
    fake_sample(node, 1);
}

TEST(a_mapping_of_many_processes_is_sized_with_no_credit_to_read_them_all) {
    AUTO_NODE node;
    start_sharers(&node, 10);
    assert_mib(fake_value(&node, SLOT_SHARED), 200);
}

TEST(a_mapping_that_other_jobs_share_too_is_not_billed_whole) {
    AUTO_NODE node;
    start_sharers(&node, 2);
    assert_mib(fake_value(&node, SLOT_SHARED), 40);
}

static double advice_mib(struct ended_job job) {
    struct sizing sizing = sizing_begin();
    job.allocated_bytes = 512 * MIB;
    job.peak_bytes = 100 * MIB;
    sizing_add(&sizing, &job);
    return sizing_request_mib(&sizing);
}

TEST(advice_allows_for_the_upper_bound_and_does_not_outgrow_a_limit_that_held) {
    ck_assert_double_eq(advice_mib((struct ended_job){.peak_upper_bytes = NAN}), 128);
    ck_assert_double_eq(advice_mib((struct ended_job){.peak_upper_bytes = 200 * MIB}), 240);
    ck_assert_double_eq(advice_mib((struct ended_job){.peak_upper_bytes = 512 * MIB}), 512);
    ck_assert_double_eq(advice_mib((struct ended_job){.starved = true}), 512);
    ck_assert_double_eq(advice_mib((struct ended_job){.oom_killed = true}), 768);
}
