#include "base/task.h"
#include "base/text.h"
#include "fake_engine.h"
#include "store/heartbeat.h"
#include "unit.h"

#include <string.h>

TEST(a_decision_is_journalled_with_its_evidence_and_output) {
    struct rig *rig = rig_open();
    rig_script(rig, rig_action(rig, "vacate", OVER), "echo first; echo gone: $SLOTMEM_JOB");
    rig_job(rig, 1, "alice", 72);
    rig_job(rig, 2, "bob", 0);
    expect(rig, 100, "vacate 1.0 done");
    json_auto_t *journal = rig_journal(rig);
    const json_t *entry = json_array_get(journal, 0);
    const json_t *evidence = json_object_get(entry, "evidence");
    assert_mib(get_number(evidence, "slot_bytes-exceeded"), 72);
    ck_assert(json_is_null(json_object_get(evidence, "slot_bytes-peak")));
    ck_assert_str_eq(get_text(entry, "global_job_id"), "ap#1.0#1");
    ck_assert_str_eq(get_text(entry, "output"), "gone: 1.0");
    assert_contains(logged(), "action \"vacate\" for job 1.0 of alice in slot1_1: "
                              "slot_bytes-exceeded is 72 MiB (above 0");
}

TEST(nothing_acts_on_a_stale_sample_or_an_unknown_value) {
    struct rig *rig = rig_open();
    rig_job(rig, 1, "alice", 10);
    rig_run(rig, 1, 1);
    rig_action(rig, "vacate", OVER);
    rig->now += 5;
    engine_turn(&rig->engine);
    expect(rig, 0, "");
    for (int turn = 0; turn < 10; turn++) {
        rig->now += 5;
        engine_turn(&rig->engine);
    }
    expect(rig, 0, "every action node put off (slotmem cannot decide)");
    rig->view.jobs.at[0].value[SLOT_EXCEEDED] = NAN;
    expect(rig, 20, "");
    rig->view.jobs.at[0].value[SLOT_EXCEEDED] = MIB;
    expect(rig, 1, "vacate 1.0 dry run");
}

TEST(a_sample_is_fresh_until_the_next_is_overdue) {
    static const struct {
        double took, previous_took, fresh_until, late_until;
    } CASES[] = {
        {NAN, NAN, 13, 35}, /* The first release's snapshot has neither. */
        {1, 1, 14, 36},     {20, 25, 43, 65}, {20, 0, 13, 65}, {600, 600, 123, 145},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sample_timing timing = {0, 10, CASES[i].took, CASES[i].previous_took};
        ck_assert_int_eq(sample_freshness(&timing, CASES[i].fresh_until), SAMPLE_FRESH);
        ck_assert_int_eq(sample_freshness(&timing, CASES[i].fresh_until + 0.1), SAMPLE_LATE);
        ck_assert_int_eq(sample_freshness(&timing, CASES[i].late_until), SAMPLE_LATE);
        ck_assert_int_eq(sample_freshness(&timing, CASES[i].late_until + 0.1), SAMPLE_STALLED);
    }
    ck_assert_int_eq(heartbeat_freshness(NULL), SAMPLE_STALLED);
}

TEST(a_failing_script_gets_three_tries_a_minute_apart) {
    struct rig *rig = rig_open();
    rig_script(rig, rig_action(rig, "drain", SHORT), "exit 3");
    rig_node(rig, SHORT, true);
    expect(rig, 60, "drain node failed (exit status 3)");
    expect(rig, 60, "drain node failed (exit status 3)");
    expect(rig, 600, "drain node failed (exit status 3)");
}

TEST(a_script_that_puts_off_is_told_once_and_asked_ever_more_rarely) {
    struct rig *rig = rig_open();
    rig_script(rig, rig_action(rig, "drain", SHORT),
               "cd $SLOTMEM_RUN_DIR; [ -e go ] && exit; echo >>tries; wc -l <tries >count;"
               "[ $(cat count) -lt 20 ] || exit 1; echo full; exit 75");
    rig_node(rig, SHORT, true);
    expect(rig, 900, "drain node put off (full)");
    write_file(rig->engine.journal.run_dir, "go", "%s", "");
    expect(rig, 300, "drain node done");
}

static void crash_in_script(struct rig *rig) {
    ck_assert_ptr_nonnull(task_result(rig->engine.situation.incidents.at[0].script, 60));
    task_release(&rig->engine.situation.incidents.at[0].script);
    rig_crash(rig);
}

TEST(a_script_that_a_crash_cut_short_is_told_counted_and_tried_again) {
    struct rig *rig = rig_open();
    struct action *vacate = rig_action(rig, "vacate", OVER);
    rig_script(rig, vacate, "true");
    vacate->max_per_hour = 1;
    rig_job(rig, 1, "alice", 10)->alert[OVER] = (struct alert_timer){true, TRUTH_YES, TRUTH_YES, 0};
    rig->view.sampled = true;
    rig->view.timing.began_at = rig->now;
    ck_assert(engine_turn(&rig->engine));
    crash_in_script(rig);
    rig_job(rig, 2, "bob", 10);
    expect(rig, 60,
           "vacate 1.0 failed (collectd stopped while the script ran); "
           "vacate 2.0 put off (the cap of 1 an hour is reached)");
    expect(rig, 2, "vacate 1.0 done");
}

static struct rig *rig_drained(void) {
    struct rig *rig = rig_open();
    struct action *drain = rig_action(rig, "drain", SHORT);
    rig_script(rig, drain, "true");
    memcpy(drain->exec_on_clear, drain->exec, sizeof drain->exec);
    rig_node(rig, SHORT, true);
    expect(rig, 2, "drain node done");
    return rig;
}

/* For the other alert, with the first one's scripts. */
static struct action *add_second_drain(struct rig *rig) {
    struct action *second = rig_action(rig, "second", DIRTY);
    memcpy(second->exec, rig->policy.at[0].exec, sizeof second->exec);
    memcpy(second->exec_on_clear, second->exec, sizeof second->exec);
    return second;
}

/* One turn, which leaves its scripts running. */
static void begin_turn(struct rig *rig, int raised, int cleared) {
    rig_node(rig, raised, true);
    rig_node(rig, cleared, false);
    rig->view.node.alert[raised] = (struct alert_timer){true, TRUTH_YES, TRUTH_YES, 0};
    rig->view.node.alert[cleared] = (struct alert_timer){false, TRUTH_NO, TRUTH_NO, 0};
    rig->view.sampled = true;
    rig->view.timing.began_at = rig->now += 1;
    ck_assert(engine_turn(&rig->engine));
}

TEST(an_undoing_never_runs_beside_another_actions_drain) {
    struct rig *rig = rig_drained();
    add_second_drain(rig);
    begin_turn(rig, DIRTY, SHORT);
    ck_assert_ptr_nonnull(rig->engine.situation.incidents.at[0].script);
    ck_assert_ptr_null(rig->engine.situation.incidents.at[1].script);
    expect(rig, 5, "undrain node done; second node done");
}

TEST(an_undoing_waits_for_another_actions_first_run) {
    struct rig *rig = rig_drained();
    rig_script(rig, add_second_drain(rig), "until [ -e $SLOTMEM_RUN_DIR/go ]; do sleep 0.01; done");
    begin_turn(rig, DIRTY, OVER);
    begin_turn(rig, DIRTY, SHORT);
    write_file(rig->engine.journal.run_dir, "go", "%s", "");
    expect(rig, 5, "second node done");
    rig_node(rig, DIRTY, false);
    expect(rig, 5, "undrain node done; unsecond node done");
}

TEST(an_undoing_that_failed_may_have_worked_so_the_next_rise_acts) {
    struct rig *rig = rig_drained();
    rig->policy.at[0].exec_on_clear[2] = "exit 1";
    rig_node(rig, SHORT, false);
    expect(rig, 1, "undrain node failed (exit status 1)");
    rig_node(rig, SHORT, true);
    expect(rig, 300, "drain node done");
}

TEST(the_rise_after_a_failed_undoing_is_guarded_and_counted) {
    struct rig *rig = rig_open();
    struct action *drain = rig_action(rig, "drain", SHORT);
    rig_script(rig, drain, "true");
    drain->exec_on_clear[0] = "/bin/false";
    drain->cooldown_seconds = 200;
    rig_node(rig, SHORT, true);
    expect(rig, 1, "drain node done");
    for (int rise = 0; rise < 2; rise++) {
        rig_node(rig, SHORT, false);
        expect(rig, 1, "undrain node failed (exit status 1)");
        rig_crash(rig);
        rig_node(rig, SHORT, true);
        expect(rig, 198, "drain node put off (within the cooldown of 200 s)");
        expect(rig, 1, "drain node done");
    }
}

TEST(a_drain_waits_for_an_undoing_that_may_have_outlived_collectd) {
    struct rig *rig = rig_drained();
    add_second_drain(rig);
    begin_turn(rig, DIRTY, SHORT);
    crash_in_script(rig);
    expect(rig, 62, "undrain node failed (collectd stopped while the script ran)");
    expect(rig, 5, "undrain node done; second node done");
}

TEST(an_undoing_waits_for_a_script_that_may_have_outlived_collectd) {
    struct rig *rig = rig_open();
    struct action *drain = rig_action(rig, "drain", SHORT);
    rig_script(rig, drain, "true");
    memcpy(drain->exec_on_clear, drain->exec, sizeof drain->exec);
    drain->timeout_seconds = 300;
    begin_turn(rig, SHORT, DIRTY);
    crash_in_script(rig);
    expect(rig, 100, "drain node failed (collectd stopped while the script ran); drain node done");
    rig_node(rig, SHORT, false);
    rig_crash(rig);
    expect(rig, 200, "");
    expect(rig, 5, "undrain node done");
}

TEST(nothing_acts_on_a_sample_that_has_gone_stale_within_the_turn) {
    struct rig *rig = rig_open();
    rig_action(rig, "vacate", OVER);
    rig_job(rig, 1, "alice", 10);
    rig->turn_seconds = 10;
    expect(rig, 1, "");
    rig->turn_seconds = 0;
    expect(rig, 1, "vacate 1.0 dry run");
}

TEST(a_restart_repeats_nothing_and_still_undoes) {
    struct rig *rig = rig_drained();
    rig_crash(rig);
    expect(rig, 100, "");
    rig_node(rig, SHORT, false);
    expect(rig, 100, "undrain node done");
}

TEST(what_a_dry_run_rehearsed_is_done_once_it_is_meant) {
    struct rig *rig = rig_open();
    struct action *vacate = rig_action(rig, "vacate", OVER);
    vacate->max_per_hour = 1;
    rig_job(rig, 1, "alice", 10);
    expect(rig, 2, "vacate 1.0 dry run");
    rig_script(rig, vacate, "true");
    rig_crash(rig);
    expect(rig, 2, "vacate 1.0 done");
}

TEST(repeat_runs_at_its_period_while_the_alert_lasts) {
    struct rig *rig = rig_open();
    struct action *reap = rig_action(rig, "reap", DIRTY);
    reap->repeat_seconds = 10;
    reap->max_per_hour = 1;
    rig_node(rig, DIRTY, true);
    expect(rig, 10, "reap node dry run");
    rig_crash(rig);
    expect(rig, 20, "reap node dry run; reap node dry run");
    rig_node(rig, DIRTY, false);
    expect(rig, 100, "");
}

TEST(repeat_waits_for_a_new_sample) {
    struct rig *rig = rig_open();
    rig_action(rig, "reap", DIRTY)->repeat_seconds = 0.1;
    rig_node(rig, DIRTY, true);
    rig_run(rig, 1, 1);
    rig->now += 0.5;
    engine_turn(&rig->engine);
    expect(rig, 0, "reap node dry run");
}

static struct rig *escalating(void) {
    struct rig *rig = rig_open();
    rig_action(rig, "reap", DIRTY);
    rig_follow(rig, rig_action(rig, "drain", SHORT), "reap", 30);
    rig_node(rig, DIRTY, true);
    rig_node(rig, SHORT, true);
    return rig;
}

TEST(escalation_goes_on_if_the_first_action_did_not_help) {
    struct rig *rig = escalating();
    expect(rig, 5, "reap node dry run");
    rig_node(rig, DIRTY, false);
    expect(rig, 5, "");
    rig_crash(rig);
    expect(rig, 21, "");
    expect(rig, 1, "drain node dry run");
}

TEST(escalation_ends_in_silence_if_it_helped_and_an_old_decision_does_not_count) {
    struct rig *rig = escalating();
    expect(rig, 20, "reap node dry run");
    rig_node(rig, DIRTY, false);
    rig_node(rig, SHORT, false);
    expect(rig, 100, "");
    rig_node(rig, SHORT, true);
    expect(rig, 100, "");
    rig_node(rig, DIRTY, true);
    expect(rig, 31, "reap node dry run");
    expect(rig, 1, "drain node dry run");
}

TEST(escalation_is_job_by_job_and_follows_a_refusal_but_not_a_put_off) {
    struct rig *rig = rig_open();
    rig_script(rig, rig_action(rig, "grow", OVER),
               "echo no; [ $SLOTMEM_OWNER = alice ] && exit 77; exit 75");
    struct action *requeue = rig_action(rig, "requeue", OVER);
    rig_script(rig, requeue, "true");
    rig_follow(rig, requeue, "grow", 0);
    rig_job(rig, 1, "alice", 10);
    expect(rig, 2, "grow 1.0 refused (no); requeue 1.0 done");
    rig_job(rig, 2, "bob", 10);
    expect(rig, 30, "grow 2.0 put off (no)");
}

TEST(what_was_done_before_a_dry_run_is_undone_for_real_and_at_once) {
    struct rig *rig = rig_drained();
    rig->policy.dry_run = true;
    rig_crash(rig);
    expect(rig, 5, "undrain node done; drain node dry run");
    rig_node(rig, SHORT, false);
    expect(rig, 5, "undrain node dry run");
}

TEST(a_dry_run_that_shares_an_undoing_does_not_hold_back_a_live_one) {
    struct rig *rig = rig_drained();
    add_second_drain(rig);
    rig->policy.dry_run = rig->policy.at[0].live = true;
    rig_node(rig, DIRTY, true);
    expect(rig, 2, "second node dry run");
    rig_node(rig, SHORT, false);
    expect(rig, 2, "undrain node done");
}

/* This is the shape of the policy self-healing. */
static struct rig *rig_reaping(void) {
    struct rig *rig = rig_open();
    struct action *reap = rig_action(rig, "reap", DIRTY);
    rig_also_on(rig, reap, SHORT);
    reap->repeat_seconds = 60;
    rig_follow(rig, rig_action(rig, "drain", SHORT), "reap", 90);
    return rig;
}

TEST(an_action_with_two_alerts_runs_once_if_that_cures_both) {
    struct rig *rig = rig_reaping();
    rig_script(rig, &rig->policy.at[0], "true");
    rig_node(rig, DIRTY, true);
    rig_node(rig, SHORT, true);
    expect(rig, 1, "reap node done");
    rig_node(rig, DIRTY, false);
    rig_node(rig, SHORT, false);
    expect(rig, 200, "");
}

TEST(after_counts_from_the_run_for_the_followers_own_alert) {
    struct rig *rig = rig_reaping();
    rig_node(rig, DIRTY, true);
    expect(rig, 100, "reap node dry run; reap node dry run");
    rig_node(rig, SHORT, true);
    expect(rig, 1, "reap node dry run");
    rig_crash(rig);
    rig_node(rig, DIRTY, false);
    expect(rig, 90, "reap node dry run");
    expect(rig, 1, "drain node dry run");
}

TEST(each_alert_gets_its_turn_when_samples_are_further_apart_than_repeats) {
    struct rig *rig = rig_reaping();
    rig->view.timing.interval = 120;
    rig_node(rig, DIRTY, true);
    rig_node(rig, SHORT, true);
    rig_run(rig, 360, 120);
    assert_contains(rig_decisions(rig), "drain node dry run");
}

#define MISSING "/no/such: No such file or directory"

TEST(an_action_that_is_off_lets_its_follower_go_on_and_runs_once_it_is_mended) {
    struct rig *rig = rig_open();
    struct action *close = rig_action(rig, "close", SHORT);
    struct action *drain = rig_action(rig, "drain", SHORT);
    rig_script(rig, drain, "true");
    rig_follow(rig, drain, "close", 10);
    close->exec[0] = "/no/such";
    rig_node(rig, SHORT, true);
    expect(rig, 5, "close node refused (the action is off: Exec: " MISSING ")");
    expect(rig, 60, "drain node done");
    ck_assert(rig->engine.scripts.off[0] && !rig->engine.scripts.off[1]);
    close->exec[0] = "/bin/true";
    expect(rig, 6, "close node done");
    ck_assert(!rig->engine.scripts.off[0]);
    assert_contains(logged(), "action \"close\" is on again");
}

TEST(what_could_not_be_undone_is_not_done_even_before_the_next_check) {
    struct rig *rig = rig_open();
    struct action *drain = rig_action(rig, "drain", SHORT);
    rig_script(rig, drain, "true");
    expect(rig, 1, "");
    drain->exec_on_clear[0] = "/no/such";
    rig_node(rig, SHORT, true);
    expect(rig, 30,
           "drain node put off (" MISSING "); "
           "drain node refused (the action is off: ExecOnClear: " MISSING ")");
    rig_node(rig, SHORT, false);
    expect(rig, 30, "");
}

TEST(an_undoing_that_is_owed_waits_for_its_own_script_alone) {
    struct rig *rig = rig_drained();
    struct action *drain = &rig->policy.at[0];
    drain->exec[0] = drain->exec_on_clear[0] = "/no/such";
    rig_crash(rig);
    rig_node(rig, SHORT, false);
    expect(rig, 30, "undrain node put off (the action is off: ExecOnClear: " MISSING ")");
    drain->exec_on_clear[0] = "/bin/true";
    expect(rig, 6, "undrain node done");
}

TEST(a_storm_of_reports_keeps_the_latest_of_a_bounded_number_of_series) {
    threshold_reports queue = {0};
    for (int i = 0; i < 10000; i++) {
        struct threshold_report report = {SLOT_USED_RATIO, .measured_at = i};
        TEXT_FORMAT(report.slot, "slot%d", i % 2000);
        threshold_reports_add(&queue, &report);
    }
    ck_assert_uint_eq(queue.count, MAX_THRESHOLD_REPORTS);
    ck_assert_str_eq(queue.at[7].slot, "slot7");
    ck_assert_double_eq(queue.at[7].measured_at, 8007);
    VEC_FREE(&queue);
}
