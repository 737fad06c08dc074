#include "base/text.h"
#include "fake_node.h"

#define SERVICE "/system.slice/condor.service"

/* The fixture has 1,000 MiB of RAM, of which the kernel calls 500 available. */
static void fake_cap(struct fake_node *node, const char *path, const char *file, int limit_mib,
                     int charged_mib, int cache_mib) {
    char dir[PATH_MAX];
    TEXT_FORMAT(dir, "sys/fs/cgroup%s%s/cgroup.procs", node->v1 ? "/memory" : "", path);
    write_file(node->root, dir, "%s", "");
    TEXT_FORMAT(dir, "%s/sys/fs/cgroup%s%s", node->root, node->v1 ? "/memory" : "", path);
    write_file(dir, file, "%d\n", limit_mib << 20);
    write_file(dir, node->v1 ? "memory.usage_in_bytes" : "memory.current", "%d\n",
               charged_mib << 20);
    write_file(dir, "memory.stat",
               node->v1 ? "active_file 0\ntotal_inactive_file %d\ntotal_active_file %d\n"
                        : "inactive_file %d\nactive_file %d\n",
               cache_mib << 19, cache_mib << 19);
}

static double available(struct fake_node *node) {
    fake_sample(node, 1);
    return fake_value(node, NODE_AVAILABLE);
}

TEST(a_cap_on_htcondors_unit_bounds_available_from_the_first_sample) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_cap(&node, SERVICE, "memory.max", 900, 899, 0);
    assert_mib(available(&node), 1);
    assert_mib(fake_value(&node, NODE_HEADROOM), 1 - 50);
    assert_mib(fake_value(&node, NODE_LIMIT), 900);
    fake_cap(&node, SERVICE, "memory.max", 900, 899, 300);
    assert_mib(available(&node), 301);
    assert_mib(fake_value(&node, NODE_OTHER), 500);
    fake_cap(&node, SERVICE, "memory.max", 900, 10, 0);
    assert_mib(available(&node), 500);
    write_file(node.root, "sys/fs/cgroup" SERVICE "/memory.max", "max\n");
    assert_mib(available(&node), 500);
    assert_unknown(fake_value(&node, NODE_LIMIT));
}

TEST(the_cap_with_the_least_room_counts_and_memory_high_is_one) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_cap(&node, SERVICE "/htcondor", "memory.max", 400, 100, 0);
    assert_mib(available(&node), 300);
    fake_cap(&node, "/system.slice", "memory.high", 600, 400, 0);
    assert_mib(available(&node), 200);
    fake_cap(&node, "", "memory.max", 800, 700, 0);
    assert_mib(available(&node), 100);
    assert_mib(fake_value(&node, NODE_LIMIT), 800);
}

TEST(a_cap_whose_use_cannot_be_read_makes_available_unknown) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_cap(&node, SERVICE, "memory.max", 900, 899, 0);
    fake_cap(&node, SERVICE "/htcondor", "memory.max", 900, 0, 0);
    remove_tree(node.root, "sys/fs/cgroup" SERVICE "/memory.current");
    assert_unknown(available(&node));
}

TEST(a_cap_on_the_daemons_alone_does_not_count) {
    for (int v1 = 0; v1 < 2; v1++) {
        AUTO_NODE node;
        const char *file = v1 ? "memory.limit_in_bytes" : "memory.max";
        fake_open(&node, v1);
        FAKE(&node, STARTD, .name = "condor_startd", .started = 2, .cgroup = SERVICE);
        fake_cap(&node, SERVICE, file, 100, 90, 0);
        assert_mib(available(&node), 500);
        fake_cap(&node, v1 ? "/htcondor" : "/system.slice/htcondor", file, 400, 300, 100);
        assert_mib(available(&node), 200);
    }
}

TEST(jobs_that_get_no_cgroup_share_the_daemons_cap) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_cap(&node, SERVICE "/leaf", "memory.max", 100, 90, 0);
    assert_mib(available(&node), 10);
}

TEST(an_event_reads_the_cap_anew) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = SLOT_CGROUP);
    fake_cgroup(&node, SLOT_CGROUP, 30, 0, 0);
    fake_sample(&node, 2);
    fake_cap(&node, "/htcondor", "memory.max", 400, 330, 0);
    ck_assert_ptr_nonnull(sampler_run_job(&node.sampler, fake_slot(&node, "slot1_1")->serial));
    assert_mib(fake_value(&node, NODE_HEADROOM), 70 - 50);
}

static void fake_arc(struct fake_node *node, int size_mib, int least_mib) {
    write_file(node->root, "proc/spl/kstat/zfs/arcstats",
               "9 1 0x01 147 39984 5281913612 1194215873206\n"
               "name                            type data\n"
               "c                               4    1\n"
               "c_min                           4    %d\n"
               "c_max                           4    999999999\n"
               "compressed_size                 4    2\n"
               "size                            4    %d\n"
               "l2_size                         4    3\n",
               least_mib << 20, size_mib << 20);
}

TEST(the_zfs_arc_is_available_down_to_its_minimum) {
    AUTO_NODE node;
    fake_open(&node, false);
    write_file(node.root, "proc/meminfo", "MemAvailable: 20480 kB\n");
    fake_arc(&node, 800, 30);
    assert_mib(available(&node), 790);
    assert_mib(fake_value(&node, NODE_HEADROOM), 740);
    fake_arc(&node, 10, 30);
    assert_mib(available(&node), 20);
    fake_arc(&node, 800, 30);
    fake_cap(&node, SERVICE, "memory.max", 400, 100, 0);
    assert_mib(available(&node), 300);
}
