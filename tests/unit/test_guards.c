#include "action/pause.h"
#include "base/clock.h"
#include "base/text.h"
#include "fake_engine.h"
#include "unit.h"

#include <string.h>

TEST(a_cooldown_outlasts_a_rerun_and_a_restart_and_is_for_one_job) {
    struct rig *rig = rig_open();
    rig_action(rig, "vacate", OVER)->cooldown_seconds = 50;
    rig_job(rig, 1, "alice", 10);
    expect(rig, 1, "vacate 1.0 dry run");
    rig_job(rig, 1, "alice", 10);
    rig_job(rig, 2, "alice", 10);
    expect(rig, 9, "vacate 1.0 put off (within the cooldown of 50 s); vacate 2.0 dry run");
    rig_crash(rig);
    expect(rig, 40, "");
    expect(rig, 1, "vacate 1.0 dry run");
}

TEST(a_cap_counts_running_scripts_but_not_refusals) {
    struct rig *rig = rig_open();
    struct action *vacate = rig_action(rig, "vacate", OVER);
    rig_script(rig, vacate, "[ $SLOTMEM_JOB != 1.0 ] || { echo no; exit 77; }");
    vacate->max_per_hour = 1;
    for (int i = 1; i <= 3; i++)
        rig_job(rig, i, "alice", 10);
    expect(rig, 3600,
           "vacate 2.0 put off (the cap of 1 an hour is reached); "
           "vacate 3.0 put off (the cap of 1 an hour is reached); "
           "vacate 1.0 refused (no); vacate 2.0 done");
    expect(rig, 1, "vacate 3.0 done");
}

TEST(no_cap_or_cooldown_holds_back_undoing) {
    struct rig *rig = rig_open();
    struct action *drain = rig_action(rig, "drain", SHORT);
    drain->exec_on_clear[0] = "/bin/true";
    drain->cooldown_seconds = 30;
    rig->policy.max_per_hour = 1;
    rig_node(rig, SHORT, true);
    expect(rig, 1, "drain node dry run");
    rig_node(rig, SHORT, false);
    expect(rig, 1, "undrain node dry run");
    rig_node(rig, SHORT, true);
    expect(rig, 60,
           "drain node put off (within the cooldown of 30 s); "
           "drain node put off (the cap of 1 an hour for all actions is reached)");
    rig_node(rig, SHORT, false);
    expect(rig, 5, "drain node refused (the condition no longer holds)");
}

TEST(exempt_jobs_are_refused_once_and_an_unknown_owner_waits) {
    struct rig *rig = rig_open();
    struct action *vacate = rig_action(rig, "vacate", OVER);
    vacate->exempt = (struct exemptions){"ops*", "slot1_2@*"};
    rig_job(rig, 1, "ops7", 10);
    rig_job(rig, 2, "alice", 10);
    rig_job(rig, 3, "", 10);
    rig_job(rig, 20, "devops", 10);
    expect(rig, 100,
           "vacate 1.0 refused (the owner is exempt); vacate 2.0 refused (the slot is exempt); "
           "vacate 3.0 put off (it is not known whether the job is exempt); vacate 20.0 dry run");
    rig_end(rig, 2);
    vacate->exempt.owners[0] = '\0';
    rig_crash(rig);
    expect(rig, 5, "vacate 1.0 dry run; vacate 3.0 dry run");
}

TEST(a_glob_matches_with_or_without_the_domain_and_may_match_what_is_unknown) {
    static const struct {
        const char *owners, *slots, *owner, *user, *slot, *name;
        enum exemption expected;
    } CASES[] = {
        {"bob ALICE", "", "alice", "alice@a.org", "", "", EXEMPT_OWNER},
        {"alice@A.org", "", "alice", "alice@a.org", "", "", EXEMPT_OWNER},
        {"*@a.org", "", "alice", "alice@a.org", "", "", EXEMPT_OWNER},
        {"alice@b.org *g", "", "alice", "alice@a.org", "", "", EXEMPT_NO},
        {"alice@b.org", "", "alice", "", "", "", EXEMPT_MAYBE},
        {"*@b.org", "", "alice", "", "", "", EXEMPT_MAYBE},
        {"bob@b.org al@* ops*@b.org", "", "alice", "", "", "", EXEMPT_NO},
        {"o'brien", "", "o_brien", "", "", "", EXEMPT_OWNER},
        {"svc$@a.org", "", "svc_", "svc_@a.org", "", "", EXEMPT_OWNER},
        {"[!a-n]'b*", "", "o_brien", "", "", "", EXEMPT_OWNER},
        {"bob", "", "", "", "slot1_1", "slot1_1@n", EXEMPT_MAYBE},
        {"bob", "slot1_1", "", "", "slot1_1", "slot1_1@n", EXEMPT_SLOT},
        {"", "*.org", "", "", "slot1_1", "slot1_1@n.org", EXEMPT_SLOT},
        {"", "slot1_1@n", "", "", "slot1_1", "", EXEMPT_MAYBE},
        {"", "slot2_* slot1_10", "", "", "slot1_1", "", EXEMPT_NO},
        {"", "slot2", "alice", "", "", "", EXEMPT_MAYBE},
        {"", "", "", "", "", "", EXEMPT_NO},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct exemptions exempt = {0};
        struct identity who = {0};
        globs_add(exempt.owners, CASES[i].owners);
        globs_add(exempt.slots, CASES[i].slots);
        TEXT_COPY(who.owner, CASES[i].owner);
        TEXT_COPY(who.user, CASES[i].user);
        TEXT_COPY(who.slot, CASES[i].slot);
        TEXT_COPY(who.name, CASES[i].name);
        ck_assert_msg(exemption_of(&exempt, &who) == CASES[i].expected, "case %zu", i);
    }
}

TEST(a_pause_holds_doing_and_undoing_until_it_ends) {
    struct rig *rig = rig_open();
    const char *dir = rig->engine.journal.state_dir;
    rig_action(rig, "drain", SHORT)->exec_on_clear[0] = "/bin/true";
    rig_node(rig, SHORT, true);
    ck_assert(pause_begin(dir, dir, INFINITY));
    expect(rig, 50, "drain node put off (slotmem is paused)");
    ck_assert(pause_begin(dir, dir, clock_wall() - 1));
    expect(rig, 1, "drain node dry run");
    write_file(dir, "pause.json", "{damaged");
    rig_node(rig, SHORT, false);
    expect(rig, 50, "undrain node put off (slotmem is paused)");
    ck_assert(pause_lift(dir, dir));
    expect(rig, 1, "undrain node dry run");
}

TEST(one_at_a_time_takes_the_largest_and_only_as_many_as_it_takes) {
    struct rig *rig = rig_open();
    rig_action(rig, "requeue", OVER)->one_at_a_time = true;
    globs_add(rig->policy.at[0].exempt.owners, "ops");
    rig_job(rig, 1, "alice", 10);
    rig_job(rig, 2, "alice", 30);
    rig_job(rig, 3, "alice", 20);
    rig_job(rig, 4, "ops", 99);
    expect(
        rig, 10,
        "requeue 1.0 put off (another job goes first); requeue 2.0 dry run; "
        "requeue 3.0 put off (another job goes first); requeue 4.0 refused (the owner is exempt)");
    rig_end(rig, 2);
    expect(rig, 1, "");
    expect(rig, 1, "requeue 3.0 dry run");
    rig_crash(rig);
    expect(rig, 59, "");
    expect(rig, 1, "requeue 1.0 dry run");
    rig_job(rig, 5, "alice", 5);
    expect(rig, 5, "requeue 5.0 put off (another job goes first)");
    rig_job(rig, 5, "alice", 0);
    rig_end(rig, 1);
    expect(rig, 100, "requeue 5.0 refused (the job has ended)");
}

TEST(a_shortfall_takes_as_many_as_it_needs_at_once) {
    struct rig *rig = rig_open();
    struct alert_rule *rule = &rig->rules.at[OVER];
    rule->at[rule->count++] = (struct condition){NODE_HEADROOM, false, .bound = {.number = 0}};
    rig_action(rig, "requeue", OVER)->one_at_a_time = true;
    rig->view.node.value[NODE_HEADROOM] = -250 * MIB;
    for (int cluster = 1; cluster <= 4; cluster++) {
        struct subject *job = rig_job(rig, cluster, "alice", cluster);
        job->value[SLOT_USED] = 100 * MIB;
        job->value[NODE_HEADROOM] = -250 * MIB;
    }
    expect(rig, 10,
           "requeue 1.0 put off (another job goes first); requeue 2.0 dry run; "
           "requeue 3.0 dry run; requeue 4.0 dry run");
}

enum { JOBS = 6, STEP = 20, COOLDOWN = 500, CAP = 9, CAP_OF_ALL = 14, MAX_RUNS = 1000 };

/* What a watcher of the node can know, with no look into the engine. */
struct watcher {
    struct {
        bool is_drain;
        int cluster;
        double at;
        pid_t starter;
    } runs[MAX_RUNS];
    size_t count;
    bool paused, drained;
};

static void check_run(struct watcher *watcher, const struct rig *rig, const struct subject *job) {
    int cluster = job ? (int)job->value[SLOT_CLUSTER] : 0;
    size_t of_jobs = 0;
    size_t of_all = 0;
    for (size_t i = 0; i < watcher->count; i++) {
        double age = rig->now - watcher->runs[i].at;
        of_all += age < 3600;
        if (!job || watcher->runs[i].is_drain)
            continue;
        of_jobs += age < 3600;
        ck_assert(watcher->runs[i].starter != job->who.starter);
        ck_assert(age >= COOLDOWN || watcher->runs[i].cluster != cluster);
        ck_assert(age >= 60 ||
                  !view_find(&rig->view, &(struct identity){.starter = watcher->runs[i].starter}));
    }
    ck_assert(of_jobs < CAP && of_all < CAP_OF_ALL && watcher->count < MAX_RUNS);
    ck_assert(!job || (job->value[SLOT_EXCEEDED] > 0 && !text_equal(job->who.owner, "ops")));
    watcher->runs[watcher->count++] =
        (__typeof__(watcher->runs[0])){!job, cluster, rig->now, job ? job->who.starter : 0};
}

static void step(struct watcher *watcher, struct rig *rig) {
    rig_run(rig, STEP, STEP);
    const char *decisions = rig_decisions(rig);
    ck_assert(!watcher->paused || !strstr(decisions, "dry run"));
    bool short_of_memory = rig->view.node.alert[SHORT].firing;
    if (strstr(decisions, "drain node dry run")) {
        ck_assert(watcher->drained != short_of_memory);
        watcher->drained = short_of_memory;
        if (watcher->drained)
            check_run(watcher, rig, NULL);
    }
    ck_assert(watcher->paused || short_of_memory || !watcher->drained);
    VEC_EACH (job, &rig->view.jobs) {
        char wanted[64];
        TEXT_FORMAT(wanted, "requeue %s dry run", job->who.job_id);
        if (strstr(decisions, wanted))
            check_run(watcher, rig, job);
    }
}

static void set_paused(struct watcher *watcher, const struct rig *rig, bool paused) {
    const char *dir = rig->engine.journal.state_dir;
    watcher->paused = paused;
    ck_assert(paused ? pause_begin(dir, dir, INFINITY) : pause_lift(dir, dir));
}

static void hold_under_random_events(uint64_t seed) {
    static struct watcher watcher;
    struct rig *rig = rig_open();
    struct action *requeue = rig_action(rig, "requeue", OVER);
    requeue->one_at_a_time = true;
    requeue->cooldown_seconds = COOLDOWN;
    requeue->max_per_hour = CAP;
    rig_action(rig, "drain", SHORT)->exec_on_clear[0] = "/bin/true";
    rig->policy.max_per_hour = CAP_OF_ALL;
    globs_add(requeue->exempt.owners, "ops");
    for (int i = 0; i < 4 * 3600 / STEP; i++) {
        int cluster = 1 + (int)random_below(&seed, JOBS);
        uint32_t event = random_below(&seed, 40);
        if (event < 6)
            rig_job(rig, cluster, cluster == 1 ? "ops" : "alice", random_below(&seed, 4));
        else if (event < 8)
            rig_end(rig, cluster);
        else if (event < 12)
            rig_node(rig, SHORT, event % 2);
        else if (event < 16)
            set_paused(&watcher, rig, event == 12);
        else if (event < 20)
            rig_crash(rig);
        step(&watcher, rig);
    }
    ck_assert_uint_gt(watcher.count, (size_t)3 * CAP_OF_ALL);

    /* Whatever was put off runs in the end. */
    set_paused(&watcher, rig, false);
    for (int i = 0; i < 2 * 3600 / STEP; i++)
        step(&watcher, rig);
    ck_assert(watcher.drained == rig->view.node.alert[SHORT].firing);
    VEC_EACH (job, &rig->view.jobs) {
        bool dealt_with = false;
        for (size_t i = 0; i < watcher.count; i++)
            dealt_with |= watcher.runs[i].starter == job->who.starter;
        ck_assert(dealt_with == (job->value[SLOT_EXCEEDED] > 0 && job->value[SLOT_CLUSTER] != 1));
    }
    ck_assert_uint_le(rig->engine.situation.counted.count, CAP_OF_ALL);
}

TEST(the_guards_hold_under_random_events_1) {
    hold_under_random_events(1);
}

TEST(the_guards_hold_under_random_events_2) {
    hold_under_random_events(20240229);
}

TEST(the_guards_hold_under_random_events_3) {
    hold_under_random_events(0xC01D);
}
