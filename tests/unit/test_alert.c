#include "account/alert.h"
#include "base/file.h"
#include "base/text.h"
#include "unit.h"

#include <fcntl.h>

static const struct alert_rule EXCEEDED = {
    "exceeded",
    {{SLOT_USED, true, .bound = {1.0, true}}, {NODE_AVAILABLE, false, .bound = {0.1, true}}},
    2,
    .for_seconds = 30,
    .clear_for_seconds = 20};

/* A sample every 10 s: y holds, n does not, ? is unknown. Gives R, C or . for each. */
static const char *play(const char *samples) {
    static char changes[64];
    struct alert_timer timer = {0};
    size_t i = 0;
    for (; samples[i]; i++) {
        enum truth now = samples[i] == '?'   ? TRUTH_UNKNOWN
                         : samples[i] == 'y' ? TRUTH_YES
                                             : TRUTH_NO;
        changes[i] = ".RC"[alert_step(&EXCEEDED, &timer, now, 9.99)];
    }
    changes[i] = '\0';
    return changes;
}

TEST(an_alert_rises_after_its_time_and_clears_after_its_own) {
    ck_assert_str_eq(play("yyyyyynnnn"), "...R....C.");
    ck_assert_str_eq(play("yyynyyynyyy"), "...........");
    ck_assert_str_eq(play("yyyynynnyny"), "...R.......");
}

TEST(an_unknown_freezes_an_alert) {
    ck_assert_str_eq(play("yyy?????yy"), ".........R");
    ck_assert_str_eq(play("yyyyn?????nnn"), "...R........C");
}

TEST(property_changes_alternate_and_never_come_early_or_on_an_unknown) {
    struct alert_timer timer = {0};
    int run = 0;
    int changes = 0;
    enum truth last = TRUTH_UNKNOWN;
    for (uint64_t seed = 3, step = 0; step < 20000; step++) {
        enum truth now = random_below(&seed, 3) ? last : (enum truth)random_below(&seed, 3);
        enum alert_change change = alert_step(&EXCEEDED, &timer, now, 10);
        if (now != TRUTH_UNKNOWN) {
            run = now == last ? run + 1 : 1;
            last = now;
        }
        if (change == ALERT_SAME)
            continue;
        ck_assert_int_eq(change, changes++ % 2 ? ALERT_CLEARED : ALERT_RAISED);
        ck_assert_int_eq(now, change == ALERT_RAISED ? TRUTH_YES : TRUTH_NO);
        ck_assert_int_ge(run, change == ALERT_RAISED ? 4 : 3);
    }
    ck_assert_int_gt(changes, 100);
}

TEST(a_share_is_of_the_slot_or_of_the_node) {
    double values[VALUE_COUNT];
    char reason[256];
    values_forget(values);
    values[SLOT_USED] = 300 * MIB;
    values[NODE_TOTAL] = 1000 * MIB;
    values[NODE_AVAILABLE] = 99 * MIB;
    ck_assert_int_eq(alert_test(&EXCEEDED, values), TRUTH_UNKNOWN);
    values[SLOT_ALLOCATED] = 128 * MIB;
    ck_assert_int_eq(alert_test(&EXCEEDED, values), TRUTH_YES);
    alert_explain(&EXCEEDED, &(struct alert_timer){.seconds = 30}, values, reason, sizeof reason);
    ck_assert_str_eq(reason, "slot_bytes-used is 300 MiB (above 128 MiB), "
                             "node_bytes-available is 99 MiB (below 100 MiB), for 30 s");
    values[NODE_AVAILABLE] = 100 * MIB;
    ck_assert_int_eq(alert_test(&EXCEEDED, values), TRUTH_NO);
    values[SLOT_LIVE] = 0;
    ck_assert_int_eq(alert_test(&EXCEEDED, values), TRUTH_UNKNOWN);
}

TEST(exceeding_is_impossible_only_under_a_hard_limit_with_no_swap) {
    double values[VALUE_COUNT];
    values_forget(values);
    values[SLOT_ALLOCATED] = values[SLOT_LIMIT] = 128 * MIB;
    values[NODE_SWAP_TOTAL] = GIB;
    ck_assert_ptr_null(alert_obstacle(&EXCEEDED, values));
    values[NODE_SWAP_TOTAL] = 0;
    assert_contains(alert_obstacle(&EXCEEDED, values), "hard limit");
    values[SLOT_LIMIT] = NAN;
    ck_assert_ptr_null(alert_obstacle(&EXCEEDED, values));
}

TEST(the_types_file_and_the_reference_follow_the_table) {
    AUTO_FREE char *types = NULL;
    AUTO_FREE char *reference = NULL;
    ck_assert_int_gt(file_load(AT_FDCWD, "types.db.d/slotmem.db", 1 << 20, &types), 0);
    ck_assert_int_gt(file_load(AT_FDCWD, "docs/values.md", 1 << 20, &reference), 0);
    char wanted[4096] = "";
    for (const struct type_info *type = TYPES; type->name; type++) {
        TEXT_APPEND(wanted, "%-23s value:%s:%s:U\n", type->name, type->counter ? "DERIVE" : "GAUGE",
                    type->may_be_negative ? "U" : "0");
        ck_assert_msg(strstr(reference, type->name), "%s is not documented", type->name);
    }
    ck_assert_str_eq(strchr(types, '\n') + 1, wanted);
    for (enum value value = 0; value < VALUE_COUNT; value++) {
        char row[128];
        TEXT_FORMAT(row, "| `%s` | `%s` |", value_name(value).text, VALUES[value].json_key);
        ck_assert_msg(strstr(reference, row), "%s is not documented", row);
        assert_contains(wanted, VALUES[value].type);
        ck_assert_int_eq(value_find(value_name(value).text), value);
    }
}
