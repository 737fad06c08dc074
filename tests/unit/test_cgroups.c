#include "base/text.h"
#include "fake_kernel.h"
#include "fake_node.h"
#include "sample/events.h"

#define SERVICE "/system.slice/condor.service"
#define CURRENT SERVICE "/htcondor/condor" CGROUP_NAME
#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void expect_totals_from(bool v1, const char *cgroup, const char *below) {
    AUTO_NODE node;
    char path[512];
    fake_open(&node, v1);
    fake_starter(&node, 81, "slot1_1");
    TEXT_FORMAT(path, "%s%s", cgroup, below);
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = path, .scratch = 81);
    fake_cgroup(&node, cgroup, 40, 20, 0);
    fake_sample(&node, 2);
    ck_assert_str_eq(fake_slot(&node, "slot1_1")->cgroup.path, cgroup);
    assert_mib(fake_value(&node, SLOT_USED), 60);
    assert_mib(fake_value(&node, SLOT_SHARED), 20);
    assert_mib(fake_value(&node, SLOT_CACHE), 500);
    assert_mib(fake_value(&node, SLOT_LIMIT), 128);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 0);

    /* The job goes while nobody looks, and its cgroup stays. */
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_cgroup(&node, cgroup, 0, 20, 0);
    write_file(node.root, "proc/sys/kernel/random/boot_id", "second\n");
    fake_restart(&node);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 20);
}

/* The cgroup says 40 MiB, as it did some time ago, and a child says 70. */
static double used_with_child(const char *counter, int childs_mib, bool sibling) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = CURRENT "/in");
    fake_cgroup(&node, CURRENT, 40, 0, 0);
    fake_cgroup(&node, CURRENT "/in", 70, 0, 0);
    if (sibling)
        fake_cgroup(&node, CURRENT "/other", 0, 0, 0);
    const char *files[] = {"memory.current", "memory.peak", "in/memory.current", "in/memory.peak"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(node.root, FORMAT("sys/fs/cgroup" CURRENT "/%s", files[i]), "%d\n",
                   (text_equal(files[i], counter) ? childs_mib : 570) << 20);
    fake_sample(&node, 2);
    return fake_value(&node, SLOT_USED);
}

TEST(an_only_child_speaks_for_a_cgroup_if_it_has_all_of_its_memory) {
    assert_mib(used_with_child("", 0, false), 70);
    assert_mib(used_with_child("", 0, true), 40);
    assert_mib(used_with_child("in/memory.current", 560, false), 40);
    assert_mib(used_with_child("in/memory.peak", 560, false), 40);
}

TEST(v1_up_to_24_7) {
    expect_totals_from(true, "/htcondor/condor" CGROUP_NAME, "");
}

TEST(v1_from_24_8) {
    expect_totals_from(true, "/htcondor/" CGROUP_NAME, "");
}

TEST(v2_up_to_23_7) {
    expect_totals_from(false, "/htcondor/condor" CGROUP_NAME, "/made/by/the/job");
}

TEST(v2_from_23_8) {
    expect_totals_from(false, CURRENT, "");
}

TEST(v2_from_24_8) {
    expect_totals_from(false, SERVICE "/htcondor/" CGROUP_NAME ".slice", "/" CGROUP_NAME ".scope");
}

static void expect_docker_job_in(bool v1, const char *cgroup) {
    AUTO_NODE node;
    fake_open(&node, v1);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 90, .name = "containerd-shim");
    FAKE(&node, 91, 90, ALICE, .anon_mib = 70, .cgroup = cgroup,
         .mount = "40 20 8:2 /execute/dir_81 " EXECUTE "/dir_81 rw - xfs /dev/sda2 rw\n");
    fake_cgroup(&node, cgroup, 75, 0, 0);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_USED), 75);
    ck_assert_double_eq(fake_value(&node, SLOT_LIVE), 1);
}

TEST(a_docker_job_counts_toward_its_slot) {
    expect_docker_job_in(false, "/system.slice/docker-" CONTAINER ".scope");
    expect_docker_job_in(true, "/docker/" CONTAINER);
}

TEST(a_container_that_holds_htcondor_is_not_the_jobs) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    write_file(node.root, "proc/81/cgroup", "0::/docker/" CONTAINER "/leaf\n");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = "/docker/" CONTAINER "/leaf");
    fake_cgroup(&node, "/docker/" CONTAINER, 900, 0, 0);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_USED), 30);
    assert_unknown(fake_value(&node, SLOT_LIMIT));
}

TEST(the_next_job_in_a_reused_cgroup_pays_for_nothing_earlier) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 100, .cgroup = CURRENT);
    fake_cgroup(&node, CURRENT, 100, 10, 0);
    fake_sample(&node, 2);
    fake_cgroup(&node, CURRENT, 100, 10, 2);
    fake_sample(&node, 1);
    ck_assert_double_eq(fake_value(&node, NODE_OOM_KILLS), 1);
    fake_exit(&node, 81);
    fake_starter_as(&node, 85, "slot1_1", "condor_starter", BOB);
    FAKE(&node, 86, 85, BOB, .anon_mib = 15, .cgroup = CURRENT);
    fake_cgroup(&node, CURRENT, 115, 10, 2);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 15);
    assert_mib(fake_value(&node, SLOT_PEAK), 15);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 110);
    ck_assert_double_eq(fake_value(&node, NODE_OOM_KILLS), 1);
}

TEST(a_cgroup_proves_only_a_process_that_began_in_its_running_job) {
    AUTO_NODE node;
    fake_open(&node, false);
    FAKE(&node, 70, 1, BOB, .started = 500, .anon_mib = 50, .cgroup = CURRENT);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 83, 1, ALICE, .anon_mib = 20, .cgroup = CURRENT);
    fake_cgroup(&node, CURRENT, 70, 0, 0);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, SLOT_USED), 20);
    assert_mib(fake_value(&node, NODE_SUSPECT), 50);
    fake_exit(&node, 81);
    fake_sample(&node, 3);
    ck_assert(fake_may_kill(&node, 83) && !fake_may_kill(&node, 70));
}

TEST(a_cgroup_is_found_that_the_job_enters_late_after_a_long_transfer) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    fake_sample(&node, 1);
    node.now += 600;
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30);
    fake_sample(&node, 1);
    FAKE(&node, 82, 81, ALICE, .started = node.now - 1.5, .anon_mib = 30, .cgroup = SLOT_CGROUP);
    fake_cgroup(&node, SLOT_CGROUP, 30, 0, 0);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_LIMIT), 128);
}

TEST(a_process_that_the_cgroup_missed_is_added_but_not_the_starters_helper) {
    AUTO_NODE node;
    fake_open(&node, true);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .scratch = 81, .cgroup = SLOT_CGROUP);
    FAKE(&node, 83, 82, ALICE, .anon_mib = 100, .shmem_mib = 20, .scratch = 81);
    FAKE(&node, 84, 81, ALICE, .anon_mib = 9);
    fake_cgroup(&node, SLOT_CGROUP, 30, 8, 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 150);
    assert_mib(fake_value(&node, SLOT_SHARED), 20);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 22);
    ck_assert_double_eq(fake_value(&node, SLOT_TO_LIMIT), LONGEST_FORECAST_SECONDS);
    fake_exit(&node, 83);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 38);
}

TEST(a_process_that_has_left_its_charge_in_the_cgroup_counts_once) {
    AUTO_NODE node;
    fake_open(&node, true);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 10, .scratch = 81, .cgroup = SLOT_CGROUP);
    FAKE(&node, 83, 82, ALICE, .anon_mib = 105, .scratch = 81, .cgroup = "/");
    fake_cgroup(&node, SLOT_CGROUP, 10 + 100, 0, 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_PEAK), 115);
}

TEST(shared_memory_that_is_charged_elsewhere_is_not_added_to_a_cgroup) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .shmem_mib = 400, .scratch = 81,
         .cgroup = SLOT_CGROUP "/inner");
    fake_cgroup(&node, SLOT_CGROUP, 30, 0, 0);
    fake_sample(&node, 3);
    assert_mib(fake_value(&node, SLOT_USED), 30);
}

static unsigned files_to_read_one_job(int other_processes) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = SLOT_CGROUP);
    fake_cgroup(&node, SLOT_CGROUP, 30, 0, 0);
    for (pid_t pid = 100; pid < 100 + other_processes; pid++)
        FAKE(&node, pid, 1, BOB, .anon_mib = 1);
    fake_sample(&node, 2);
    struct events events;
    events_open(&events, &node.sampler.host);
    events_watch_jobs(&events, &node.sampler.host, &node.sampler.ledger);
    ck_assert_uint_eq(events_next(&events), 0);

    fake_cgroup(&node, SLOT_CGROUP, 120, 0, 0);
    unsigned before = fake_kernel.files_opened;
    ck_assert_ptr_eq(sampler_run_job(&node.sampler, events_next(&events)),
                     fake_slot(&node, "slot1_1"));
    unsigned files = fake_kernel.files_opened - before;
    assert_mib(fake_value(&node, SLOT_PEAK), 120);
    assert_mib(fake_value(&node, NODE_JOBS_USED), 120);

    /* It takes a sample for the job to be heard again. */
    fake_cgroup(&node, SLOT_CGROUP, 121, 0, 0);
    ck_assert_uint_eq(events_next(&events), 0);
    events_watch_jobs(&events, &node.sampler.host, &node.sampler.ledger);
    fake_cgroup(&node, SLOT_CGROUP, 122, 0, 0);
    ck_assert_uint_eq(events_next(&events), fake_slot(&node, "slot1_1")->serial);
    events_close(&events);
    return files;
}

TEST(an_event_reads_its_job_once_and_nothing_else) {
    ck_assert_uint_eq(files_to_read_one_job(0), files_to_read_one_job(50));
}
