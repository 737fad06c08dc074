/* Draining, against scripts that stand in for HTCondor's tools and answer from files. */
#include "action/drain.h"
#include "action/run_lock.h"
#include "base/system.h"
#include "unit.h"

#define RETIRES "ifThenElse(SlotmemDraining, 999, 0)"

static const char *dir;
static struct condor startd = {.as_caller = true, .address = "<fake>"};

static void add_tool(const char *name, const char *body) {
    write_file(dir, name, "#!/bin/sh\ncd %s\n%s\n", dir, body);
    ck_assert_int_eq(chmod(FORMAT("%s/%s", dir, name), 0755), 0);
}

/* `reason` is NULL for a node that does not drain. */
static void set_slot(const char *reason, const char *state, bool drop_in, const char *retirement) {
    write_file(dir, "slot", "\"slot1@me\"\t%s\t\"7\"\t\"%s\"\t\"Idle\"\t%s\t\"%s\"\t\"%s\"\n",
               reason ? "true" : "false", state, drop_in ? "true" : "false", retirement,
               reason ?: "");
}

static void open_node(void) {
    dir = scratch_dir();
    setenv("PATH", FORMAT("%s:/usr/bin:/bin", dir), 1);
    add_tool("condor_status", "case $* in\n"
                              "*-snapshot*) cat jobs ;;\n"
                              "*-collector*) cat uptime ;;\n"
                              "*-pool*) set -- $(tail -n 1 claims); cat others\n"
                              "    printf 'slot1@me\\tfalse\\ttrue\\t%s\\n' \"${3:-0}\" ;;\n"
                              "*) cat slot ;;\n"
                              "esac");
    add_tool("condor_config_val", "cat $1");
    add_tool("condor_update_machine_ad", "cat >>claims; . ./on_claim");
    add_tool("condor_drain", "echo \"$*\" >>drains; . ./on_drain");
    static const char *const EMPTY[] = {"jobs",   "claims",   "others",
                                        "drains", "on_claim", "on_drain"};
    for (size_t i = 0; i < COUNT_OF(EMPTY); i++)
        write_file(dir, EMPTY[i], "%s", "");
    write_file(dir, "uptime", "600\n");
    write_file(dir, "UPDATE_INTERVAL", "300\n");
    write_file(dir, "COLLECTOR_HOST", "first.invalid, second.invalid\n");
    write_file(dir, "MAXJOBRETIREMENTTIME", RETIRES "\n");
    set_slot(NULL, "Claimed", true, RETIRES);
}

static const char *recorded(const char *name) {
    static char text[1024];
    ck_assert_int_ge(file_peek(AT_FDCWD, FORMAT("%s/%s", dir, name), text, sizeof text), 0);
    return text;
}

static struct result start(bool evict, double percent) {
    return drain_start(&startd, &(struct drain_request){evict, "a \"b\"", {percent, NULL, dir}});
}

static void assert_no_drain(struct result result, enum result_kind kind, const char *why) {
    assert_contains(result.text, why);
    ck_assert_int_eq(result.kind, kind);
    ck_assert_str_eq(recorded("drains"), "");
}

TEST(a_drain_is_graceful_unless_it_is_to_evict) {
    open_node();
    ck_assert_str_eq(start(false, NAN).text, "draining, for slotmem: a _b_");
    assert_contains(recorded("drains"), "-graceful -start false");
    set_slot("slotmem: earlier", "Claimed", false, "0");
    write_file(dir, "MAXJOBRETIREMENTTIME", "0\n");
    ck_assert_int_eq(start(true, NAN).kind, RESULT_DONE);
    assert_contains(recorded("drains"), "\n-cancel -request-id 7 <fake>\n-quick ");
}

TEST(no_drain_starts_that_would_cost_a_job) {
    open_node();
    write_file(dir, "jobs", "Machine false\nSlot.Claim true\n");
    assert_no_drain(start(false, NAN), RESULT_RETRY_SOON, "limits its own retirement time");
    set_slot(NULL, "Claimed", true, "0");
    assert_no_drain(start(false, NAN), RESULT_RETRY_SOON, "gives them no retirement time");
    set_slot(NULL, "Claimed", true, "3600");
    assert_no_drain(start(false, NAN), RESULT_REFUSED, "50-slotmem.conf");
    set_slot(NULL, "Unclaimed", false, RETIRES);
    assert_no_drain(start(false, NAN), RESULT_REFUSED, "50-slotmem.conf");
}

TEST(only_slotmems_own_drain_is_undone_and_none_is_replaced) {
    open_node();
    assert_no_drain(drain_undo(&startd), RESULT_DONE, "is not draining");
    set_slot("new disk", "Drained", true, RETIRES);
    assert_no_drain(start(true, NAN), RESULT_RETRY_SOON, "somebody else");
    assert_no_drain(drain_undo(&startd), RESULT_REFUSED, "stays: new disk");
    set_slot("slotmem: clogged", "Drained", true, RETIRES);
    assert_no_drain(start(false, NAN), RESULT_DONE, "already");
    ck_assert_int_eq(drain_undo(&startd).kind, RESULT_DONE);
    ck_assert_str_eq(recorded("drains"), "-cancel -request-id 7 <fake>\n");
}

TEST(a_startd_that_is_silent_or_has_changed_puts_the_drain_off) {
    open_node();
    remove_tree(dir, "slot");
    assert_no_drain(start(false, NAN), RESULT_RETRY_SOON, "the startd does not answer");
    set_slot(NULL, "Claimed", true, RETIRES);
    write_file(dir, "on_drain", "echo Drain check expression is false; exit 1\n");
    ck_assert_int_eq(start(false, NAN).kind, RESULT_PUT_OFF);
    write_file(dir, "on_drain", "echo denied; exit 1\n");
    ck_assert_int_eq(start(false, NAN).kind, RESULT_FAILED);
}

TEST(a_capped_drain_withdraws_its_claim_once_it_has_started) {
    open_node();
    write_file(dir, "on_drain", "cp claims claims_at_drain\n");
    ck_assert_int_eq(start(false, 100).kind, RESULT_DONE);
    assert_contains(recorded("drains"), "-check (DaemonStartTime");
    ck_assert_ptr_null(strstr(recorded("claims_at_drain"), "= 0\n"));
    assert_contains(recorded("claims"), "\nSlotmemDrainClaim = 0\n");
}

TEST(a_drain_spares_a_job_that_starts_while_it_waits_for_its_turn) {
    open_node();
    write_file(dir, "on_claim", "echo Slot.Claim true >jobs\n");
    assert_no_drain(start(false, 100), RESULT_RETRY_SOON, "limits its own retirement time");
    assert_contains(recorded("claims"), "\nSlotmemDrainClaim = 0\n");
}

TEST(no_turn_is_claimed_when_the_cap_is_reached) {
    open_node();
    write_file(dir, "others", "slot1@other\ttrue\tfalse\t0\n");
    assert_no_drain(start(false, 50), RESULT_PUT_OFF, "may drain 1 of 2 nodes");
    ck_assert_str_eq(recorded("claims"), "");
}

TEST(a_collector_that_restarts_during_the_wait_is_not_trusted) {
    open_node();
    write_file(dir, "on_claim", "echo 599 >uptime\n");
    assert_no_drain(start(false, 100), RESULT_PUT_OFF, "the collector has just started");
}

TEST(a_second_drain_of_a_node_leaves_the_first_ones_claim) {
    open_node();
    ck_assert_int_ge(run_lock_take(dir, "drain.lock", false), 0);
    assert_no_drain(start(false, 100), RESULT_PUT_OFF, "another drain of this node");
    ck_assert_str_eq(recorded("claims"), "");
}
