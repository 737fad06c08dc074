/* Slots' sizes and jobs, and what the node's slots add up to. */
#include "base/text.h"
#include "fake_node.h"

#define REQUEST_OF_FIRST_JOB "\"Slot.Claim\"\tu\tu\tu\tu\tu\tu\tu\tu\t\"s#7.0#1\"\t100\ttrue\n"

TEST(an_offender_has_all_its_figures_in_its_second_sample) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_slot_ads(&node, REQUEST_OF_FIRST_JOB);
    fake_sample(&node, 20); /* By now the startd is rarely asked. */
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 300);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, SLOT_REQUESTED), 100);
    assert_mib(fake_value(&node, SLOT_ALLOCATED), 128);
    assert_mib(fake_value(&node, SLOT_USED), 300);
    assert_mib(fake_value(&node, SLOT_EXCEEDED), 172);
    ck_assert_double_eq(fake_value(&node, SLOT_USED_RATIO), 300.0 / 128);
}

static double stranded(int free_mib, int free_cpus, int smallest_request_mib) {
    AUTO_NODE node;
    fake_open(&node, false);
    node.sampler.options.smallest_request = (struct amount){.number = smallest_request_mib * MIB};
    fake_slot_ads(&node, FORMAT("\"Machine\"\t\"slot1@n.example\"\t\"Partitionable\"\t"
                                "\"Unclaimed\"\t%d\t%d\tu\tu\tu\tu\tu\tu\n",
                                free_mib, free_cpus));
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, NODE_UNALLOCATED), free_mib);
    return fake_value(&node, NODE_STRANDED);
}

TEST(memory_is_stranded_with_no_free_core_or_below_the_smallest_request) {
    assert_mib(stranded(8322, 1, 1024), 0);
    assert_mib(stranded(8322, 0, 1024), 8322);
    assert_mib(stranded(4354, 3, 5120), 4354);
    assert_mib(stranded(5120, 3, 5120), 0);
}

TEST(the_slots_next_job_is_not_billed_for_a_leftover) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    fake_remove_scratch(&node, 81);
    fake_starter(&node, 91, "slot1_1");
    FAKE(&node, 92, 91, ALICE, .anon_mib = 20, .scratch = 91);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 30);
    assert_mib(fake_value(&node, SLOT_PEAK), 20);
}

TEST(a_job_is_measured_as_it_grows_while_the_startd_gives_no_answer) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_tool(&node, "condor_status", "exit 1");
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 20);
    fake_sample(&node, 2);
    FAKE(&node, 82, 81, ALICE, .started = 1000, .anon_mib = 200, .faults = 46080);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 200);
    assert_unknown(fake_value(&node, SLOT_EXCEEDED));
}
