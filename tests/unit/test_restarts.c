/* What is kept, and what is not, when collectd or the startd restarts. */
#include "base/file.h"
#include "base/text.h"
#include "fake_node.h"
#include "store/state.h"

#include <fcntl.h>

static const struct alert_rule LARGE = {
    "large", {{SLOT_USED, true, .bound = {.number = 10 << 20}}}, 1, .for_seconds = 6};

/* Takes a sample, and steps the timer of the node's one rule for the job in slot1_1. */
static enum alert_change sample_and_step(struct fake_node *node) {
    fake_sample(node, 1);
    struct subject *job = &ledger_slot(&node->sampler.ledger, "slot1_1")->subject;
    return alert_step(&LARGE, job->alert, alert_test(&LARGE, job->value),
                      node->sampler.pass.elapsed);
}

static void open_with_alert(struct fake_node *node) {
    fake_open_with_job(node);
    node->rules = (struct alert_rules){{LARGE}, 1};
}

TEST(an_alerts_timer_runs_across_restarts_but_not_while_collectd_is_down) {
    AUTO_NODE node;
    open_with_alert(&node);
    int raised_in_run = 0;
    for (int run = 1; run <= 6; run++) {
        for (int sample = 0; sample < 2; sample++) {
            enum alert_change change = sample_and_step(&node);
            ck_assert(change == ALERT_SAME || (change == ALERT_RAISED && !raised_in_run));
            raised_in_run = change == ALERT_RAISED ? run : raised_in_run;
        }
        fake_stop(&node);
        node.now += 100;
        fake_start(&node);
    }
    ck_assert_int_eq(raised_in_run, 4); /* Each run sees 1.5 s pass. */
}

TEST(a_job_that_took_the_slot_while_collectd_was_down_inherits_nothing) {
    AUTO_NODE node;
    open_with_alert(&node);
    for (int sample = 0; sample < 6; sample++)
        sample_and_step(&node);
    ck_assert(fake_slot(&node, "slot1_1")->subject.alert[0].firing);
    fake_stop(&node);
    /* Even the PIDs are the same. */
    fake_starter_as(&node, 81, "slot1_1", "condor_starter", BOB);
    FAKE(&node, 82, 81, BOB, .anon_mib = 5, .scratch = 81, .scratch_owner = BOB);
    fake_start(&node);
    for (int sample = 0; sample < 6; sample++)
        ck_assert_int_eq(sample_and_step(&node), ALERT_SAME);
    ck_assert(!fake_slot(&node, "slot1_1")->subject.alert[0].firing);
    assert_mib(fake_value(&node, SLOT_PEAK), 5);
}

TEST(a_damaged_state_is_set_aside_with_one_warning_and_jobs_are_still_measured) {
    static char deep[100001];
    memset(deep, '[', sizeof deep - 1);
    const char *const damages[] = {"{\"format\": 1, \"jo", "", deep, "{\"format\": 99}"};
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        AUTO_NODE node;
        fake_open_with_job(&node);
        fake_stop(&node);
        write_file(node.root, STATE_FILE, "%s", damages[i]);
        const char *since = strchr(logged(), '\0');
        fake_start(&node);
        fake_sample(&node, 2);
        assert_mib(fake_value(&node, SLOT_USED), 30);
        assert_contains(since, "set aside");
        ck_assert_ptr_eq(strchr(since, '\n'), strrchr(since, '\n'));
        AUTO_FREE char *kept = NULL;
        ck_assert_int_ge(
            file_load(AT_FDCWD, FORMAT("%s/" STATE_FILE ".damaged", node.root), 1 << 20, &kept), 0);
        ck_assert(text_equal(kept, damages[i]));
    }
}

TEST(a_startd_that_is_dead_is_unknown_and_its_successor_is_found) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_sample(&node, 2);
    assert_mib(fake_value(&node, NODE_ALLOCATED), 256);
    fake_exit(&node, STARTD);
    fake_sample(&node, 2);
    ck_assert_double_eq(fake_value(&node, NODE_STARTD_UP), 0);
    assert_unknown(fake_value(&node, NODE_ALLOCATED));
    assert_unknown(fake_value(&node, NODE_UNALLOCATED));
    assert_mib(fake_value(&node, NODE_AVAILABLE), 500);
    FAKE(&node, STARTD + 1, .name = "condor_startd");
    fake_sample(&node, 2);
    ck_assert_double_eq(fake_value(&node, NODE_STARTD_UP), 1);
    assert_mib(fake_value(&node, NODE_ALLOCATED), 256);
}

TEST(a_restart_of_the_startd_mislabels_nothing) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    FAKE(&node, STARTD, .name = "condor_startd");
    fake_tool(&node, "condor_status",
              "printf '\"Machine\"\\t\"slot1_1@n.example\"\\t\"Dynamic\"\\t\"Claimed\"\\t256\\t1\\t"
              "\"8.0\"\\t\"bob@x\"\\tu\\t\"s#8.0#1\"\\tu\\tu\\n'");
    fake_starter_as(&node, 91, "slot1_1", "condor_starter", BOB);
    FAKE(&node, 92, 91, BOB, .anon_mib = 20, .scratch = 91, .scratch_owner = BOB);
    fake_sample(&node, 4);
    const struct ledger *ledger = &node.sampler.ledger;
    ck_assert_str_eq(fake_slot(&node, "slot1_1")->subject.who.job_id, "8.0");
    assert_mib(fake_value(&node, SLOT_ALLOCATED), 256);
    assert_mib(fake_value(&node, SLOT_PEAK), 20);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 30);
    const struct job *gone = ledger_job(ledger, ledger_process(ledger, 82)->verdict.job);
    ck_assert_str_eq(gone->subject.who.job_id, "7.0");
    ck_assert_str_eq(gone->subject.who.owner, "alice");
}
