#include "account/advert.h"
#include "base/text.h"
#include "store/gate.h"
#include "unit.h"

#include <string.h>

TEST(collectd_is_stalled_only_while_it_lives_and_is_late) {
    ck_assert_int_eq(advert_monitor(true, 35, 10, NAN), MONITOR_MEASURING);
    ck_assert_int_eq(advert_monitor(true, 36, 10, NAN), MONITOR_STALLED);
    ck_assert_int_eq(advert_monitor(false, 36, 10, NAN), MONITOR_STOPPED);
    ck_assert_int_eq(advert_monitor(true, NAN, 10, NAN), MONITOR_STOPPED);
    ck_assert_int_eq(advert_monitor(true, 36, 10, 60), MONITOR_MEASURING);
    ck_assert_int_eq(advert_monitor(true, 59, 60, 5), MONITOR_MEASURING);
}

TEST(a_slots_figure_is_never_rounded_up) {
    for (int mib = 0; mib < 300000; mib += 1 + mib / 100) {
        double shown = advert_steady_mib((mib + 0.9) * MIB);
        ck_assert(shown <= mib && shown >= mib - mib / 64.0);
    }
    ck_assert_double_eq(advert_steady_mib(4100 * MIB), advert_steady_mib(4150 * MIB));
}

static int updates_in_an_hour(double low_mib, double high_mib) {
    struct advert_pace pace = {0};
    uint64_t seed = 1;
    int updates = 0;
    for (int second = 0; second < 3600; second++)
        updates += advert_is_due(
            &pace, 0, (low_mib + random_below(&seed, (uint32_t)(high_mib - low_mib))) * MIB,
            second);
    return updates;
}

TEST(a_steady_node_updates_the_collector_once_and_a_wild_one_every_ten_seconds_at_most) {
    ck_assert_int_eq(updates_in_an_hour(9000, 11000), 1);
    ck_assert_int_eq(updates_in_an_hour(10, 40), 1);
    ck_assert_int_le(updates_in_an_hour(100, 11000), 360);
}

TEST(the_gate_is_sent_at_once_a_fall_soon_and_a_rise_later) {
    struct advert_pace pace = {0};
    ck_assert(advert_is_due(&pace, 0, 650 * MIB, 0));
    ck_assert(advert_is_due(&pace, 1, 650 * MIB, 0));
    ck_assert(!advert_is_due(&pace, 1, 100 * MIB, 9));
    ck_assert(advert_is_due(&pace, 1, 100 * MIB, 10));
    ck_assert(!advert_is_due(&pace, 1, 650 * MIB, 39));
    ck_assert(advert_is_due(&pace, 1, 650 * MIB, 40));
    ck_assert(!advert_is_due(&pace, 1, NAN, 100));
}

TEST(a_node_with_few_slots_sends_a_larger_offer_sooner) {
    struct advert_pace pace = {0};
    ck_assert(advert_offer_is_due(&pace, 0, 0, 256, 0));
    ck_assert(!advert_offer_is_due(&pace, 0, 650 * MIB, 0, 1));
    ck_assert(!advert_offer_is_due(&pace, 0, 650 * MIB, 256, 29));
    ck_assert(advert_offer_is_due(&pace, 0, 650 * MIB, 32, 4));
}

TEST(the_gate_opens_when_its_last_closer_reopens_it) {
    const char *dir = scratch_dir();
    ck_assert_int_eq(gate_close(dir, "short", "first\"\nStart = true"), 0);
    ck_assert_int_eq(gate_close(dir, "../shorter", "second"), 0);
    ck_assert_uint_eq(gate_read(dir).closers, 2);
    struct gate gate = gate_read(dir);
    ck_assert_str_eq(gate.reason, "first_");
    ck_assert_int_eq(gate_reopen(dir, "short"), 1);
    ck_assert_int_eq(gate_reopen(dir, "short"), 0);
    ck_assert_uint_eq(gate_read(dir).closers, 1);
    ck_assert_int_eq(gate_reopen(dir, NULL), 1);
    ck_assert_uint_eq(gate_read(dir).closers, 0);
}

TEST(a_damaged_hold_or_one_of_an_earlier_boot_leaves_the_gate_open) {
    const char *dir = scratch_dir();
    write_file(dir, "gate.cut.json", "{\"format\":1,");
    write_file(dir, "gate.old.json", "{\"format\":1,\"boot_id\":\"earlier\",\"uptime\":1}");
    ck_assert_uint_eq(gate_read(dir).closers, 0);
    ck_assert_int_eq(gate_reopen("/nonexistent/directory", NULL), 0);
}

TEST(only_the_admins_close_and_those_of_live_actions_are_kept) {
    const char *dir = scratch_dir();
    const char *const closers[] = {"live", "dry", "removed", GATE_BY_HAND};
    for (size_t i = 0; i < COUNT_OF(closers); i++) {
        ck_assert(!gate_read(dir).by_hand);
        ck_assert_int_eq(gate_close(dir, closers[i], closers[i]), 0);
    }
    ck_assert_int_eq(gate_reopen_except(dir, closers, 1), 2);
    struct gate gate = gate_read(dir);
    ck_assert(gate.by_hand && gate.closers == 2);
    ck_assert_str_eq(gate.reason, GATE_BY_HAND);
    ck_assert_int_eq(gate_reopen(dir, "live"), 1);
}
