#include "sample/meminfo_poll.h"
#include "unit.h"

static const struct alert_rule SHORT = {
    "short", {{NODE_HEADROOM, false, .bound = {GIB, false}}}, .count = 1};
static const struct alert_rule LITTERED = {
    "littered", {{NODE_ZOMBIE_PRESSURE, true, .bound = {0.1, false}}}, .count = 1};

static struct ledger node_with(double headroom_gib, double leftover_processes) {
    struct ledger ledger = {0};
    double *value = ledger.node.value;
    value[NODE_TOTAL] = 64 * GIB;
    value[NODE_AVAILABLE] = value[NODE_HEADROOM] = headroom_gib * GIB;
    value[NODE_LEFTOVER_PROCESSES] = leftover_processes;
    return ledger;
}

static double wait_with(struct ledger ledger, struct alert_rule rule,
                        struct meminfo_poll meminfo_poll) {
    struct alert_rules rules = {.at = {rule}, .count = 1};
    return meminfo_poll_wait(&meminfo_poll, &ledger, &rules, meminfo_poll.looked_at, 10);
}

TEST(the_node_is_looked_at_more_often_as_its_room_shrinks) {
    struct meminfo_poll fresh = {0};
    ck_assert(isinf(wait_with(node_with(60, 0), SHORT, fresh)));
    ck_assert_double_eq(wait_with(node_with(20, 0), SHORT, fresh), 4);
    ck_assert_double_eq(wait_with(node_with(2, 0), SHORT, fresh), 0.25);
    ck_assert_double_eq(
        wait_with(node_with(20, 0), SHORT, (struct meminfo_poll){.fall_bytes = 18 * GIB}), 0.25);
    ck_assert(isinf(wait_with(node_with(NAN, 0), SHORT, fresh)));
}

TEST(only_an_alert_that_could_come_at_once_is_looked_out_for) {
    struct meminfo_poll fresh = {0};
    struct alert_rule patient = SHORT;
    patient.for_seconds = 30;
    ck_assert(isinf(wait_with(node_with(2, 0), patient, fresh)));
    struct ledger closed = node_with(0, 0);
    closed.node.alert[0].firing = true;
    ck_assert(isinf(wait_with(closed, SHORT, fresh)));
    ck_assert(isinf(wait_with(node_with(60, 0), LITTERED, fresh)));
    ck_assert_double_eq(wait_with(node_with(60, 1), LITTERED, fresh), 1);
}

TEST(early_samples_take_half_a_percent_of_a_core_at_most) {
    struct meminfo_poll meminfo_poll = {0};
    double spent = 0;
    for (int tick = 1; tick <= 40000; tick++) {
        bool early = isfinite(wait_with(node_with(2, 0), SHORT, meminfo_poll));
        if (early || tick % 40 == 0)
            meminfo_poll_reset(&meminfo_poll, tick * 0.25, early ? 0.05 : 0);
        spent += early ? 0.05 : 0;
    }
    ck_assert_double_eq_tol(spent, 0.005 * 10000, 1.1);
}
