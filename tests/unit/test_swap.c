#include "fake_node.h"

#define CGROUP_DIR "sys/fs/cgroup" SLOT_CGROUP

/* In MiB: what memory.stat says, what memory.swap.current does, and what the one process does. */
struct moment {
    int anon, shmem, swapcached, charged, rss, swapped, swapped_in;
};

static void sample(struct fake_node *node, struct moment mib) {
    FAKE(node, 82, 81, ALICE, .started = 1000, .anon_mib = mib.rss, .swap_mib = mib.swapped,
         .cgroup = SLOT_CGROUP);
    fake_cgroup(node, SLOT_CGROUP, 1, 0, 0);
    write_file(node->root, CGROUP_DIR "/memory.stat",
               "anon %d\nfile %d\nshmem %d\nswapcached %d\nworkingset_refault_anon %d\n",
               mib.anon << 20, mib.shmem << 20, mib.shmem << 20, mib.swapcached << 20,
               (mib.swapped_in << 20) / getpagesize());
    write_file(node->root, CGROUP_DIR "/memory.swap.current", "%d\n", mib.charged << 20);
    fake_sample(node, 1);
}

#define SAMPLE(node, ...) sample(node, (struct moment){__VA_ARGS__})

static void begin(struct fake_node *node, struct moment first) {
    fake_open(node, false);
    fake_starter(node, 81, "slot1_1");
    for (int i = 0; i < 6; i++)
        sample(node, first);
}

static double taken(const struct fake_node *node) {
    return fake_value(node, SLOT_USED) + fake_value(node, SLOT_SWAP);
}

TEST(a_job_that_fits_is_not_over_while_memory_stat_trails_its_way_into_swap) {
    AUTO_NODE node;
    begin(&node, (struct moment){120, .rss = 120});
    for (int out = 10; out < 120; out += 10) {
        SAMPLE(&node, 130 - out, .charged = out, .rss = 120 - out, .swapped = out);
        assert_mib(taken(&node), 120);
        assert_mib(fake_value(&node, SLOT_EXCEEDED), 0);
    }
}

TEST(readings_that_are_too_high_do_not_confirm_each_other_while_pages_come_and_go) {
    static const int OUT[] = {50, 45, 48, 45, 50, 47, 44, 49};
    AUTO_NODE node;
    begin(&node, (struct moment){120, .rss = 120});
    for (int i = 0; i < (int)COUNT_OF(OUT); i++) {
        SAMPLE(&node, 110, .charged = OUT[i], .rss = 120 - OUT[i], .swapped = OUT[i],
               .swapped_in = 40 * i);
        assert_mib(taken(&node), 120);
    }
}

TEST(swap_that_no_process_shows_is_unknown_at_first) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    for (int i = 0; i < 2; i++)
        SAMPLE(&node, 8, 20, .charged = 80, .rss = 8);
    assert_mib(fake_value(&node, SLOT_USED), 28);
    assert_unknown(fake_value(&node, SLOT_SWAP));
    for (int i = 0; i < 2; i++)
        SAMPLE(&node, 8, 20, .charged = 80, .rss = 8);
    assert_mib(fake_value(&node, SLOT_SWAP), 80);
}

TEST(a_thrashing_job_keeps_its_size_while_memory_stat_trails) {
    AUTO_NODE node;
    begin(&node, (struct moment){128, .charged = 72, .rss = 128, .swapped = 72});
    for (int back = 0; back <= 100; back += 25) {
        SAMPLE(&node, 128, 0, back, .charged = 97 + back, .rss = 128, .swapped = 72);
        assert_mib(fake_value(&node, SLOT_EXCEEDED), 72);
    }
}

TEST(growth_into_swap_counts_at_once_if_a_process_shows_it) {
    AUTO_NODE node;
    begin(&node, (struct moment){100, .rss = 100});
    SAMPLE(&node, 128, .charged = 72, .rss = 128, .swapped = 72);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 72);
}

TEST(shared_memory_that_keeps_growing_into_swap_counts_a_reading_later) {
    AUTO_NODE node;
    begin(&node, (struct moment){8, 120, .rss = 8});
    for (int out = 10; out <= 100; out += 10)
        SAMPLE(&node, 8, 120, .charged = out, .rss = 8);
    ck_assert_double_ge(fake_value(&node, SLOT_EXCEEDED), 70 * MIB);
    for (int i = 0; i < 4; i++)
        SAMPLE(&node, 8, 120, .charged = 100, .rss = 8);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 100);
    fake_restart(&node);
    SAMPLE(&node, 8, 120, .charged = 100, .rss = 8);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 100);
}
