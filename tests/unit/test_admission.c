#include "startd/machine_ad.h"
#include "unit.h"

#include <string.h>

/* The latest sample began at 100 s, so collectd is stalled from 135 s on. */
enum { FRESH = 101, STALLED = 136 };

static struct admission_input live(void) {
    return (struct admission_input){.on_stall = {NAN, true},
                                    .collectd_lives = true,
                                    .collectd_seen_at = 100,
                                    .timing = {.began_at = 100, .interval = 10},
                                    .actions_live = true,
                                    .refuses_jobs = true};
}

static int closed_by(struct admission_input input, double now) {
    return (int)admission_decide(&input, now).closed_by;
}

/* A node of 4 GiB, with an old job that uses 300 MiB and a young one that may take 156 more. */
static json_t *node_with(double available_mib) {
    return json_pack("{s:{s:f,s:f,s:f},s:[{s:f,s:f,s:i},{s:f,s:f,s:i}]}", "node", "total_bytes",
                     4096.0 * MIB, "available_bytes", available_mib * MIB, "unallocated_bytes",
                     2048.0 * MIB, "slots", "used_bytes", 300.0 * MIB, "allocated_bytes",
                     1024.0 * MIB, "running_seconds", 120, "used_bytes", 100.0 * MIB,
                     "allocated_bytes", 256.0 * MIB, "running_seconds", 119);
}

static struct facts facts_of(struct admission_input input, const json_t *snapshot, double now) {
    struct facts facts = {.admission = admission_decide(&input, now)};
    facts.current = facts.admission.monitor == MONITOR_MEASURING ? snapshot : NULL;
    facts.room = admission_room(&facts.admission, facts.current);
    return facts;
}

TEST(a_node_that_is_not_live_or_is_paused_never_refuses_a_job) {
    json_auto_t *snapshot = node_with(10);
    for (int flags = 0; flags < 16; flags++)
        for (int now = 100; now < 200; now++) {
            struct admission_input input = live();
            input.refuses_jobs = input.paused = flags & 1;
            input.actions_live = flags & 2;
            input.collectd_lives = flags & 4;
            input.on_stall.limit_seconds = flags & 8 ? NAN : 30;
            struct facts facts = facts_of(input, snapshot, now);
            struct machine_ad ad = {0};
            machine_ad_update(&ad, &facts, now);
            struct ad_text texts[] = {ad.latest, machine_ad_last(&facts, 1000)};
            for (size_t i = 0; i < COUNT_OF(texts); i++) {
                assert_contains(texts[i].text, "SlotmemHealthy = true\n");
                assert_contains(texts[i].text, "SlotmemFitsRoom = undefined\n");
                assert_contains(texts[i].text, "SlotmemFitsOffer = undefined\n");
            }
        }
}

TEST(a_stall_closes_the_gate_of_a_live_node_as_the_site_has_tuned_it) {
    struct admission_input input = live();
    ck_assert_int_eq(closed_by(input, STALLED - 1), CLOSED_BY_NOBODY);
    ck_assert_int_eq(closed_by(input, STALLED), CLOSED_BY_STALL);
    input.on_stall.limit_seconds = 120;
    ck_assert_int_eq(closed_by(input, 220), CLOSED_BY_NOBODY);
    ck_assert_int_eq(closed_by(input, 221), CLOSED_BY_STALL);
    input.on_stall = (struct stall_rule){NAN, false};
    ck_assert_int_eq(closed_by(input, 9999), CLOSED_BY_NOBODY);
    input = live();
    input.collectd_lives = false;
    ck_assert_int_eq(closed_by(input, STALLED), CLOSED_BY_NOBODY);
}

TEST(slow_samples_close_the_gate_and_keep_their_figures_while_they_are_fresh) {
    struct admission_input input = live();
    input.timing.took = input.timing.previous_took = 30;
    struct admission slow = admission_decide(&input, 150);
    ck_assert(slow.closed_by == CLOSED_BY_STALL && slow.monitor == MONITOR_MEASURING);
    ck_assert_int_eq(admission_decide(&input, 164).monitor, MONITOR_STALLED);
}

TEST(an_admins_close_needs_no_collectd_and_no_policy) {
    struct admission_input input = {.timing = {NAN, NAN}, .gate = {1, true, "new RAM"}};
    struct facts facts = facts_of(input, NULL, 9999);
    ck_assert_int_eq(facts.admission.closed_by, CLOSED_BY_HAND);
    struct ad_text last = machine_ad_last(&facts, 1000);
    assert_contains(last.text, "SlotmemHealthy = false\nSlotmemClosedReason = \"new RAM\"\n");
}

TEST(an_actions_close_outlasts_a_pause_a_stall_and_a_restart_but_no_stop_or_dry_run) {
    struct admission_input input = live();
    input.gate.closers = 1;
    input.paused = true;
    ck_assert_int_eq(closed_by(input, FRESH), CLOSED_BY_ACTION);
    ck_assert_int_eq(closed_by(input, STALLED), CLOSED_BY_ACTION);
    input.collectd_lives = false;
    ck_assert_int_eq(closed_by(input, 104.9), CLOSED_BY_ACTION);
    ck_assert_int_eq(closed_by(input, 105), CLOSED_BY_NOBODY);
    input.collectd_lives = true;
    input.actions_live = false;
    ck_assert_int_eq(closed_by(input, FRESH), CLOSED_BY_NOBODY);
}

TEST(room_is_limited_only_below_half_of_the_ram_and_allows_for_young_jobs) {
    json_auto_t *half = node_with(2048), *less = node_with(600), *little = node_with(100);
    assert_unknown(facts_of(live(), half, FRESH).room.bytes);
    assert_mib(facts_of(live(), less, FRESH).room.bytes, 444);
    assert_mib(facts_of(live(), less, FRESH).room.on_claim_bytes, 900);
    assert_mib(facts_of(live(), little, FRESH).room.bytes, 0);
    assert_unknown(facts_of(live(), less, STALLED).room.bytes);
}

TEST(a_pause_withdraws_the_rule_for_sizes_at_once_and_only_once) {
    json_auto_t *snapshot = node_with(600);
    struct admission_input input = live();
    struct facts facts = facts_of(input, snapshot, FRESH);
    struct machine_ad ad = {0};
    ck_assert_int_eq(machine_ad_update(&ad, &facts, FRESH), AD_FOR_COLLECTOR);
    assert_contains(ad.latest.text, "SlotmemRoom = 444\n");
    ck_assert_int_eq(machine_ad_update(&ad, &facts, FRESH), AD_FOR_NOBODY);
    input.paused = true;
    facts = facts_of(input, snapshot, FRESH);
    ck_assert_int_eq(machine_ad_update(&ad, &facts, FRESH), AD_FOR_COLLECTOR);
    assert_contains(ad.latest.text, "SlotmemFitsRoom = undefined\n");
    machine_ad_update(&ad, &facts, FRESH);
    ck_assert_ptr_null(strstr(ad.latest.text, "SlotmemFitsRoom"));
}

TEST(a_small_change_reaches_the_startd_alone_and_the_gate_or_a_loan_the_collector) {
    json_auto_t *before = node_with(3000), *after = node_with(2990);
    struct facts facts = facts_of(live(), before, FRESH);
    struct machine_ad ad = {0};
    machine_ad_update(&ad, &facts, 0);
    facts = facts_of(live(), after, FRESH);
    ck_assert_int_eq(machine_ad_update(&ad, &facts, 100), AD_FOR_STARTD);
    facts.withheld_mib = 128;
    ck_assert_int_eq(machine_ad_update(&ad, &facts, 100), AD_FOR_COLLECTOR);
    assert_contains(ad.latest.text, "SlotmemOffered = 1920\n");
    facts.admission.closed_by = CLOSED_BY_HAND;
    ck_assert_int_eq(machine_ad_update(&ad, &facts, 100), AD_FOR_COLLECTOR);
}

TEST(the_last_ads_refusals_lapse_and_a_loan_keeps_out_only_what_does_not_fit) {
    struct admission_input input = live();
    struct facts facts = facts_of(input, NULL, FRESH);
    struct ad_text last = machine_ad_last(&facts, 1000);
    assert_contains(last.text, "SlotmemHealthy = time() > 1000\n");

    input.paused = true;
    facts = facts_of(input, NULL, FRESH);
    facts.withheld_mib = 128;
    last = machine_ad_last(&facts, 1000);
    assert_contains(last.text, "SlotmemHealthy = true\n");
    assert_contains(last.text, "SlotmemFitsOffer = time() > 1000 || (ifThenElse(");

    input.gate.closers = 1;
    facts = facts_of(input, NULL, FRESH);
    last = machine_ad_last(&facts, 1000);
    assert_contains(last.text, "SlotmemHealthy = time() > 1000\n");
}

TEST(a_slot_whose_job_has_not_been_measured_takes_room) {
    struct admission refusing = {.monitor = MONITOR_MEASURING, .may_refuse = true};
    json_auto_t *snapshot =
        json_pack("{s{sf sf sf} s[{sf sf sf} {sf sf}]}", "node", "total_bytes", 4096.0 * MIB,
                  "available_bytes", 1000.0 * MIB, "allocated_bytes", 768.0 * MIB, "slots",
                  "allocated_bytes", 256.0 * MIB, "used_bytes", 6.0 * MIB, "running_seconds", 500.0,
                  "used_bytes", 1.0 * MIB, "running_seconds", 1.0);
    assert_mib(admission_room(&refusing, snapshot).bytes, 488);
}

TEST(a_large_job_joins_borrowers_only_while_the_lender_is_known_to_live) {
    json_auto_t *snapshot = node_with(3000);
    struct facts facts = facts_of(live(), snapshot, FRESH);
    struct machine_ad ad = {0};
    machine_ad_update(&ad, &facts, 0);
    facts.largest_mib = 300;
    facts.lender_until = 1234;
    ck_assert_int_eq(machine_ad_update(&ad, &facts, 1), AD_FOR_STARTD);
    assert_contains(ad.latest.text, TIME_OF_AD " <= 1234 || ");
    assert_contains(ad.latest.text, "SlotmemBorrowed = 0\n");
    facts.lender_until = 0;
    ck_assert_int_eq(machine_ad_update(&ad, &facts, 2), AD_FOR_COLLECTOR);
    assert_contains(ad.latest.text, "MY.Memory) <= 300)\n");
    ck_assert_ptr_null(strstr(ad.latest.text, "time()"));
}
