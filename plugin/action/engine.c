#include "action/engine.h"

#include "action/pause.h"
#include "action/script.h"
#include "base/system.h"
#include "base/task.h"

/* More may run while they stop the jobs that a shortfall takes. */
enum { MAX_RUNNING_PER_ACTION = 4, MAX_RUNNING_IN_SHORTFALL = 64 };

static const double KILL_SECONDS = 2; /* A script ends within this time after its timeout. */
static const double CATCH_UP_SECONDS = 10;
static const double SCRIPT_CHECK_SECONDS = 0.1; /* A turn waits this long for the check. */

static struct incident *find(const struct engine *engine, const struct action *action, int cause,
                             const struct identity *who) {
    return VEC_FIND(incident, &engine->situation.incidents,
                    incident->action == action && incident->cause == cause &&
                        identity_same_run(&incident->who, who));
}

static void open_incident(struct engine *engine, const struct action *action, int cause,
                          const struct subject *subject, struct breach breach) {
    struct incident opened = {action, subject->who, cause, .opened_at = engine->clock(),
                              .breach = breach};
    incident_explain(&opened, subject, opened.opened_at);
    VEC_ADD(&engine->situation.incidents, opened);
    engine->unsaved = true;
}

void threshold_reports_add(threshold_reports *queue, const struct threshold_report *report) {
    struct threshold_report *older = VEC_FIND(
        other, queue, other->value == report->value && text_equal(other->slot, report->slot));
    if (older)
        *older = *report;
    else if (queue->count < MAX_THRESHOLD_REPORTS)
        VEC_ADD(queue, *report);
}

/* Finds the job that was in the slot when the value was measured, if it still is. */
static const struct subject *subject_of(const struct threshold_report *report,
                                        const struct view *view) {
    if (!value_is_of_slot(report->value))
        return &view->node;
    VEC_EACH (job, &view->jobs)
        if (text_equal(job->who.slot, report->slot) && job->who.global_job_id[0] &&
            view->timing.began_at - job->value[SLOT_RUNNING_SECONDS] <= report->measured_at)
            return job;
    return NULL;
}

void engine_take_report(struct engine *engine, const struct threshold_report *report) {
    const struct subject *subject = subject_of(report, engine->situation.view);
    VEC_EACH (action, engine->situation.policy) {
        if (!subject || action->threshold != report->value)
            continue;
        struct incident *incident = find(engine, action, 0, &subject->who);
        if (!incident && !report->breach.released)
            open_incident(engine, action, 0, subject, report->breach);
        if (incident && incident->breach.released != report->breach.released) {
            incident->breach.released = report->breach.released;
            engine->unsaved = true;
        }
    }
}

static void open_for_alerts(struct engine *engine, const struct subject *subject) {
    VEC_EACH (action, engine->situation.policy) {
        if (!action_has_cause(action) ||
            action_is_for_jobs(action) == identity_is_node(&subject->who))
            continue;
        for (int i = 0; i < (int)action->on.count; i++)
            if (action->on.at[i].rule && subject->alert[action->on.at[i].rule_index].firing &&
                !find(engine, action, i, &subject->who))
                open_incident(engine, action, i, subject, (struct breach){0});
    }
}

/* What is refused or put off again for the same reason is recorded only once. */
static void record(struct engine *engine, struct incident *incident,
                   const struct decision *decision) {
    bool not_run = decision->outcome == OUTCOME_PUT_OFF || decision->outcome == OUTCOME_REFUSED;
    if (not_run && text_equal(incident->logged, decision->why))
        return;
    TEXT_COPY(incident->logged, not_run ? decision->why : "");
    engine->unsaved = true;
    decision_record(&engine->journal, incident, decision);
    ptrdiff_t action = incident->action - engine->situation.policy->at;
    engine->outcomes[action][not_run ? OUTCOME_REFUSED : decision->outcome]++;
}

static void decide(struct engine *engine, struct incident *incident, struct decision decision) {
    bool was_counted = incident_is_counted(incident);
    if (decision.retry_soon && incident->put_offs > 4) /* The wait stops growing, at 12 s. */
        incident->put_offs = 4;
    incident_record(incident, decision.outcome, engine->clock());
    struct past_decision past = {incident->action, incident->who, incident->dry,
                                 .at = incident->ran_at};
    if (incident_is_counted(incident) && !was_counted && !VEC_ADD(&engine->situation.counted, past))
        log_line(LOG_ERR, "out of memory: the guards have lost count of an action");
    /* It is saved first, or a crash after the log line would make it look interrupted. */
    engine_save(engine);
    record(engine, incident, &decision);
}

/* NULL stands for any action. */
static size_t count_scripts(const struct engine *engine, const struct action *action) {
    size_t count = 0;
    VEC_EACH (incident, &engine->situation.incidents)
        count += incident->script && (!action || incident->action == action);
    return count;
}

static void run(struct engine *engine, struct incident *incident, const struct subject *subject) {
    /* What was done for real is undone for real, or a drain would outlast its cause for ever. */
    if (action_is_dry(engine->situation.policy, incident->action) &&
        (!incident->clearing || incident->dry)) {
        decide(engine, incident, (struct decision){.outcome = OUTCOME_DRY_RUN});
        return;
    }
    /* It is saved first, so that after a crash a script that may have run is counted and undone. */
    incident->running = true;
    engine_save(engine);
    incident->script =
        script_start(incident, subject, engine->journal.run_dir, engine->journal.state_dir);
    if (!incident->script)
        decide(engine, incident,
               (struct decision){OUTCOME_PUT_OFF, .why = "out of memory or threads"});
}

/* A refusal lets an action with After go ahead, so that only this one action is lost. An undoing
 * that is owed needs no script but its own, and waits for that. */
static bool is_off(const struct engine *engine, const struct incident *incident,
                   struct decision *out) {
    const struct policy *policy = engine->situation.policy;
    const char *why = incident->clearing
                          ? engine->scripts.faults[incident->action - policy->at].exec_on_clear
                          : script_check_why_off(&engine->scripts, policy, incident->action);
    *out = (struct decision){.outcome = incident->clearing ? OUTCOME_PUT_OFF : OUTCOME_REFUSED};
    TEXT_FORMAT(out->why, "the action is off: %s", why);
    return why[0] && !(incident->clearing && incident->dry);
}

static void attempt(struct engine *engine, struct incident *incident,
                    const struct subject *subject) {
    struct situation *situation = &engine->situation;
    /* The decisions before this one have waited for the disk, so a pause may have begun since, or
     * the sample may have gone stale. */
    situation->paused = pause_is_on(engine->journal.run_dir, engine->journal.state_dir);
    incident_explain(incident, subject, situation->now);
    struct decision objection;
    size_t most = guards_shortfall(incident->action, situation->view) > 0 ? MAX_RUNNING_IN_SHORTFALL
                                                                          : MAX_RUNNING_PER_ACTION;
    if (guards_object(situation, incident, &objection) || is_off(engine, incident, &objection)) {
        /* It stays due, so that it runs as soon as the guard lets it or its script is mended. */
        if (objection.outcome == OUTCOME_REFUSED && !incident->decided_at)
            incident->decided_at = situation->now;
        record(engine, incident, &objection);
    } else if (count_scripts(engine, incident->action) < most &&
               sample_freshness(&situation->view->timing, engine->clock()) == SAMPLE_FRESH) {
        run(engine, incident, subject);
    }
}

static void advance(struct engine *engine, struct incident *incident) {
    const struct subject *subject = view_find(engine->situation.view, &incident->who);
    enum step step = incident_next(incident, &engine->situation);
    if (step == STEP_ACT || step == STEP_UNDO) {
        if (incident->clearing != (step == STEP_UNDO))
            incident->logged[0] = '\0';
        incident->clearing = step == STEP_UNDO;
        attempt(engine, incident, subject);
    }
    if (step == STEP_REFUSE) {
        struct decision refusal = {.outcome = OUTCOME_REFUSED};
        TEXT_COPY(refusal.why, subject ? "the condition no longer holds" : "the job has ended");
        record(engine, incident, &refusal);
    }
    if (step == STEP_REFUSE || step == STEP_CLOSE) {
        incident->phase = PHASE_CLOSED;
        engine->unsaved = true;
    }
}

static void advance_all(struct engine *engine) {
    struct situation *situation = &engine->situation;
    open_for_alerts(engine, &situation->view->node);
    VEC_EACH (job, &situation->view->jobs)
        open_for_alerts(engine, job);
    guards_update(situation);
    escalation_update(situation);
    VEC_EACH (incident, &situation->incidents)
        advance(engine, incident);
    VEC_KEEP(incident, &situation->incidents, incident->phase != PHASE_CLOSED);
}

static void collect_scripts(struct engine *engine, double wait_seconds) {
    double deadline = engine->clock() + wait_seconds;
    VEC_EACH (incident, &engine->situation.incidents) {
        struct decision decision = {OUTCOME_FAILED, .why = "collectd stopped while the script ran"};
        double now = engine->clock();
        if (incident->running && !incident->script)
            incident->orphan_until = now + incident->action->timeout_seconds + KILL_SECONDS;
        else if (!incident->script || !script_finish(&incident->script, deadline - now, &decision))
            continue;
        decide(engine, incident, decision);
    }
    VEC_KEEP(incident, &engine->situation.incidents, incident->phase != PHASE_CLOSED);
}

static void report_stall(struct engine *engine) {
    char reason[64];
    double age = engine->situation.now - engine->situation.view->timing.began_at;
    TEXT_FORMAT(reason, "no fresh sample for %s", show(age, UNIT_SECONDS).text);
    decision_note(&engine->journal, "every action", reason,
                  &(struct decision){OUTCOME_PUT_OFF, .why = "slotmem cannot decide"});
    log_line(LOG_WARNING, "cannot decide, so no action starts for now: %s", reason);
    engine->stalled = true;
}

/* While the journal is sound, only a command can have left entries in the run directory. */
static void catch_up(struct engine *engine) {
    double now = engine->clock();
    if (now < engine->catch_up_at && !engine->journal.state_failing && !engine->journal.lost)
        return;
    engine->catch_up_at = now + CATCH_UP_SECONDS;
    decision_catch_up(&engine->journal);
}

bool engine_turn(struct engine *engine) {
    const struct view *view = engine->situation.view;
    catch_up(engine);
    collect_scripts(engine, 0);
    engine->unsaved |= script_check_turn(&engine->scripts, engine->situation.policy,
                                         engine->clock(), SCRIPT_CHECK_SECONDS);
    engine->situation.now = engine->clock();
    enum freshness freshness = sample_freshness(&view->timing, engine->situation.now);
    if (freshness == SAMPLE_STALLED && !engine->stalled)
        report_stall(engine);
    if (freshness == SAMPLE_FRESH && view->sampled) {
        if (atomic_exchange(&engine->stalled, false))
            log_line(LOG_NOTICE, "samples are fresh again, and actions go on");
        advance_all(engine);
    }
    if (engine->unsaved)
        engine_save(engine);
    return count_scripts(engine, NULL);
}

void engine_stop(struct engine *engine, double seconds) {
    decision_catch_up(&engine->journal);
    collect_scripts(engine, seconds);
    if (engine->unsaved)
        engine_save(engine);
    VEC_EACH (incident, &engine->situation.incidents) {
        if (incident->script)
            log_line(LOG_NOTICE, "action \"%s\" for %s: %s: still running as collectd stops",
                     incident->action->name, identity_describe(&incident->who).text,
                     incident->reason);
        task_release(&incident->script);
    }
    task_release(&engine->scripts.task);
    VEC_FREE(&engine->situation.incidents);
    VEC_FREE(&engine->situation.counted);
    VEC_FREE(&engine->situation.leading);
}
