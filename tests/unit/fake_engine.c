#include "fake_engine.h"

#include "action/decision.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "store/journal.h"
#include "unit.h"

#include <string.h>

static struct rig *the_rig;

static double rig_clock(void) {
    return the_rig->now + (the_rig->engine.situation.incidents.count ? the_rig->turn_seconds : 0);
}

static void start_engine(struct rig *rig, const char *dir) {
    the_rig = rig;
    rig->engine = (struct engine){{.policy = &rig->policy, .view = &rig->view},
                                  {dir, .state_dir = dir},
                                  rig_clock,
                                  .boot_id = "boot"};
    engine_restore(&rig->engine);
}

struct rig *rig_open(void) {
    static struct rig rig = {
        .rules = {{[OVER] = {"over", {{SLOT_EXCEEDED, true, {0}}}, 1},
                   [SHORT] = {"short", {{NODE_AVAILABLE, false, {.number = GIB}}}, 1},
                   [DIRTY] = {"dirty", {{NODE_LEFTOVER, true, {0}}}, 1}},
                  3},
        .policy = {.dry_run = true},
        .view = {.timing.interval = 1, .complete = true},
        .now = 1000,
    };
    values_forget(rig.view.node.value);
    rig_node(&rig, SHORT, false);
    rig_node(&rig, DIRTY, false);
    start_engine(&rig, scratch_dir());
    return &rig;
}

struct action *rig_action(struct rig *rig, const char *name, int rule) {
    struct action *action = &rig->policy.at[rig->policy.count++];
    *action = (struct action){.threshold = VALUE_COUNT, .timeout_seconds = 60};
    TEXT_COPY(action->name, name);
    rig_also_on(rig, action, rule);
    return action;
}

void rig_also_on(struct rig *rig, struct action *action, int rule) {
    struct cause *cause = &action->on.at[action->on.count++];
    *cause = (struct cause){.rule = &rig->rules.at[rule], .rule_index = rule};
    TEXT_COPY(cause->name, rig->rules.at[rule].name);
}

void rig_follow(struct rig *rig, struct action *action, const char *leader, double seconds) {
    TEXT_COPY(action->after, leader);
    action->leader = policy_find(&rig->policy, leader);
    action->after_seconds = seconds;
}

void rig_script(struct rig *rig, struct action *action, const char *line) {
    rig->policy.dry_run = false;
    char *words[] = {"/bin/sh", "-c", (char *)line, NULL};
    memcpy(action->exec, words, sizeof words);
}

struct subject *rig_job(struct rig *rig, int cluster, const char *owner, double exceeded_mib) {
    rig_end(rig, cluster);
    struct subject *job = VEC_PUSH(&rig->view.jobs);
    ck_assert_ptr_nonnull(job);
    job->who.starter = ++rig->last_starter;
    TEXT_COPY(job->who.owner, owner);
    TEXT_FORMAT(job->who.slot, "slot1_%d", cluster);
    TEXT_FORMAT(job->who.name, "slot1_%d@node", cluster);
    TEXT_FORMAT(job->who.job_id, "%d.0", cluster);
    TEXT_FORMAT(job->who.global_job_id, "ap#%d.0#1", cluster);
    values_forget(job->value);
    job->value[SLOT_CLUSTER] = cluster;
    job->value[SLOT_ALLOCATED] = 128 * MIB;
    job->value[SLOT_EXCEEDED] = exceeded_mib * MIB;
    return job;
}

void rig_end(struct rig *rig, int cluster) {
    VEC_KEEP(job, &rig->view.jobs, job->value[SLOT_CLUSTER] != cluster);
}

void rig_node(struct rig *rig, int rule, bool in_trouble) {
    if (rule == SHORT)
        rig->view.node.value[NODE_AVAILABLE] = in_trouble ? MIB : 2 * GIB;
    else
        rig->view.node.value[NODE_LEFTOVER] = in_trouble ? GIB : 0;
}

static void judge(const struct rig *rig, struct subject *subject, int rule, double step) {
    const struct alert_rule *at = &rig->rules.at[rule];
    alert_step(at, &subject->alert[rule], alert_test(at, subject->value), step);
}

void rig_run(struct rig *rig, double seconds, double step) {
    for (int left = (int)(seconds / step); left > 0; left--) {
        rig->view.timing.began_at = rig->now += step;
        rig->view.sampled = true;
        judge(rig, &rig->view.node, SHORT, step);
        judge(rig, &rig->view.node, DIRTY, step);
        VEC_EACH (job, &rig->view.jobs)
            judge(rig, job, OVER, step);
        while (engine_turn(&rig->engine))
            clock_pause(0.002);
    }
}

void rig_crash(struct rig *rig) {
    VEC_FREE(&rig->engine.situation.incidents);
    VEC_FREE(&rig->engine.situation.counted);
    VEC_FREE(&rig->engine.situation.leading);
    start_engine(rig, rig->engine.journal.run_dir);
}

static void keep(const json_t *entry, void *list) {
    json_array_append_new(list, json_deep_copy(entry));
}

json_t *rig_journal(const struct rig *rig) {
    json_t *list = json_array();
    ck_assert_int_eq(journal_read(rig->engine.journal.state_dir, DECISIONS_JOURNAL, keep, list), 0);
    return list;
}

const char *rig_decisions(const struct rig *rig) {
    static char decisions[4096];
    static size_t seen;
    AUTO_FREE char *text = NULL;
    AUTO_CLOSE int dir = file_own_dir(rig->engine.journal.state_dir);
    ssize_t length = file_load(dir, DECISIONS_JOURNAL, JOURNAL_LIMIT, &text);
    decisions[0] = '\0';
    while ((ssize_t)seen < length) {
        size_t line = strcspn(text + seen, "\n");
        json_auto_t *entry = json_loadb(text + seen, line, 0, NULL);
        seen += line + 1;
        const char *job = get_text(entry, "job");
        TEXT_APPEND(decisions, "%s%s%s %s %s", decisions[0] ? "; " : "",
                    get_flag(entry, "on_clear") ? "un" : "", get_text(entry, "action"),
                    job[0] ? job : "node", get_text(entry, "outcome"));
        if (get_text(entry, "why")[0])
            TEXT_APPEND(decisions, " (%s)", get_text(entry, "why"));
    }
    return decisions;
}

void rig_expect(const struct rig *rig, const char *decisions, int line) {
    const char *got = rig_decisions(rig);
    ck_assert_msg(text_equal(got, decisions), "line %d: \"%s\", not \"%s\"", line, got, decisions);
}
