#include "action/engine.h"

#include "action/decision.h"
#include "action/pause.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "store/journal.h"

enum { MAX_RUNNING_PER_ACTION = 4 };

static const double KILL_SECONDS = 2; /* For a script to end after its timeout. */

static struct incident *find(const struct engine *engine, int action, const struct identity *who) {
    VEC_EACH (incident, &engine->incidents)
        if (incident->action == action && identity_same_run(&incident->who, who))
            return incident;
    return NULL;
}

static struct incident *open_incident(struct engine *engine, int action,
                                      const struct subject *subject, double now) {
    struct incident *incident = find(engine, action, &subject->who);
    if (!incident && (incident = VEC_PUSH(&engine->incidents))) {
        *incident = (struct incident){.action = action, .who = subject->who, .opened_at = now};
        engine->unsaved = true;
    }
    return incident;
}

void tips_add(tips *queue, const struct tip *tip) {
    struct tip *place = NULL;
    VEC_EACH (older, queue)
        if (older->value == tip->value && text_equal(older->slot, tip->slot))
            place = older;
    if (place || (queue->count < MAX_TIPS && (place = VEC_PUSH(queue))))
        *place = *tip;
}

/* The job that was in the slot when the value was measured, if it still is. */
static const struct subject *subject_of_tip(const struct tip *tip, const struct view *view) {
    if (!value_is_of_slot(tip->value))
        return &view->node;
    VEC_EACH (job, &view->jobs)
        if (text_equal(job->who.slot, tip->slot) && job->who.global_job_id[0] &&
            view->timing.began_at - job->value[SLOT_RUNNING_SECONDS] <= tip->measured_at)
            return job;
    return NULL;
}

void engine_take_tip(struct engine *engine, const struct tip *tip, const struct view *view,
                     double now) {
    const struct subject *subject = subject_of_tip(tip, view);
    for (int i = 0; subject && i < (int)engine->policy->count; i++) {
        if (engine->policy->actions[i].threshold != tip->value)
            continue;
        struct incident *incident = find(engine, i, &subject->who);
        if (!incident && !tip->breach.released &&
            (incident = open_incident(engine, i, subject, now))) {
            incident->breach = tip->breach;
            incident_explain(incident, engine->policy, subject, now);
        }
        if (incident && incident->breach.released != tip->breach.released) {
            incident->breach.released = tip->breach.released;
            engine->unsaved = true;
        }
    }
}

static void open_for_alerts(struct engine *engine, const struct subject *subject, double now) {
    for (int i = 0; i < (int)engine->policy->count; i++) {
        const struct action *action = &engine->policy->actions[i];
        if (action_follows_threshold(action) || !subject->alert[action->rule].firing ||
            action_is_for_jobs(engine->policy, action) == identity_is_node(&subject->who) ||
            find(engine, i, &subject->who))
            continue;
        struct incident *incident = open_incident(engine, i, subject, now);
        if (incident)
            incident_explain(incident, engine->policy, subject, now);
    }
}

/* What is refused or put off again for the same reason is told once. */
static void tell(struct engine *engine, struct incident *incident,
                 const struct script_verdict *verdict) {
    bool held = verdict->outcome == OUTCOME_PUT_OFF || verdict->outcome == OUTCOME_REFUSED;
    if (held && text_equal(incident->told, verdict->detail))
        return;
    TEXT_COPY(incident->told, held ? verdict->detail : "");
    engine->unsaved = true;
    journal_append(engine->dirs.state, DECISIONS_JOURNAL,
                   decision_entry(incident, engine->policy, verdict, clock_wall()), true,
                   &engine->journal_failing);
    engine->outcomes[incident->action][held ? OUTCOME_REFUSED : verdict->outcome]++;
    decision_log(incident, engine->policy, verdict);
}

static struct script_verdict verdict_of(enum outcome outcome, const char *detail) {
    struct script_verdict verdict = {.outcome = outcome};
    TEXT_COPY(verdict.detail, detail);
    return verdict;
}

static void decide(struct engine *engine, struct incident *incident, struct script_verdict verdict,
                   double now) {
    bool was_counted = incident_is_counted(incident);
    incident_record(incident, &engine->policy->actions[incident->action], verdict.outcome, now);
    if (incident_is_counted(incident) && !was_counted &&
        !deeds_add(&engine->deeds, engine->policy, incident, now))
        log_line(LOG_ERR, "out of memory: the guards have lost count of an action");
    /* Saved first, or a crash after the log line would make it look interrupted. */
    engine_save(engine);
    tell(engine, incident, &verdict);
}

static bool has_room_for(const struct engine *engine, int action) {
    size_t running = 0;
    VEC_EACH (incident, &engine->incidents)
        running += incident->script && incident->action == action;
    return running < MAX_RUNNING_PER_ACTION;
}

static void run(struct engine *engine, struct incident *incident, const struct subject *subject,
                double now) {
    /* What was done for real is undone for real, or a drain would outlast its cause for ever. */
    if (engine->policy->dry_run && (!incident->clearing || incident->dry)) {
        decide(engine, incident, verdict_of(OUTCOME_DRY_RUN, ""), now);
        return;
    }
    /* Saved first: after a crash, a script that may have run is counted, and is undone. */
    incident->running = true;
    engine_save(engine);
    incident->script = script_start(incident, engine->policy, subject, engine->dirs);
    if (!incident->script)
        decide(engine, incident, verdict_of(OUTCOME_PUT_OFF, "out of memory or threads"), now);
}

static void attempt(struct engine *engine, struct incident *incident, const struct subject *subject,
                    const struct situation *situation) {
    struct hold hold = guards_check(situation, incident, incident->clearing);
    incident_explain(incident, engine->policy, subject, situation->now);
    if (hold.kind == HOLD_NONE) {
        /* Each decision before this one has waited for the disk, perhaps for long. */
        if (has_room_for(engine, incident->action) &&
            sample_freshness(&situation->view->timing, engine->clock()) == SAMPLE_FRESH)
            run(engine, incident, subject, situation->now);
        return;
    }
    /* It stays due, so that it runs as soon as the guard lets it. */
    if (hold.kind == HOLD_EXEMPT && !incident->decided_at)
        incident->decided_at = situation->now;
    struct script_verdict verdict =
        verdict_of(hold.kind == HOLD_EXEMPT ? OUTCOME_REFUSED : OUTCOME_PUT_OFF, hold.why);
    tell(engine, incident, &verdict);
}

static void advance(struct engine *engine, struct incident *incident,
                    const struct situation *situation) {
    const struct view *view = situation->view;
    const struct subject *subject = view_find(view, &incident->who);
    enum move move =
        incident_next(incident, &engine->incidents, engine->policy, view, situation->now);
    if (move == MOVE_ACT || move == MOVE_UNDO) {
        if (incident->clearing != (move == MOVE_UNDO))
            incident->told[0] = '\0';
        incident->clearing = move == MOVE_UNDO;
        attempt(engine, incident, subject, situation);
    }
    if (move == MOVE_REFUSE) {
        struct script_verdict verdict = verdict_of(
            OUTCOME_REFUSED, subject ? "the condition no longer holds" : "the job has ended");
        tell(engine, incident, &verdict);
    }
    if (move == MOVE_REFUSE || move == MOVE_CLOSE) {
        incident->phase = PHASE_CLOSED;
        engine->unsaved = true;
    }
}

static void advance_all(struct engine *engine, const struct view *view, double now) {
    bool paused = engine->incidents.count && pause_is_on(engine->dirs.state);
    struct situation situation = {engine->policy, view,   &engine->incidents,
                                  &engine->deeds, paused, now};
    deeds_age(&engine->deeds, engine->policy, view, now);
    escalation_update(&engine->cues, &engine->incidents, engine->policy, view, now);
    VEC_EACH (incident, &engine->incidents)
        advance(engine, incident, &situation);
    VEC_KEEP(incident, &engine->incidents, incident->phase != PHASE_CLOSED);
}

static void give_up(struct engine *engine, struct incident *incident, double now) {
    double timeout = engine->policy->actions[incident->action].timeout_seconds;
    incident->orphan_until = now + timeout + KILL_SECONDS;
    decide(engine, incident, verdict_of(OUTCOME_FAILED, "collectd stopped while the script ran"),
           now);
}

static void collect_scripts(struct engine *engine, double now, double deadline) {
    VEC_EACH (incident, &engine->incidents) {
        struct script_verdict verdict;
        if (incident->running && !incident->script)
            give_up(engine, incident, now);
        else if (incident->script &&
                 script_finish(&incident->script, deadline ? deadline - clock_uptime() : 0,
                               &verdict))
            decide(engine, incident, verdict, now);
    }
    VEC_KEEP(incident, &engine->incidents, incident->phase != PHASE_CLOSED);
}

bool engine_turn(struct engine *engine, const struct view *view, double now) {
    collect_scripts(engine, now, 0);
    if (view->sequence && sample_freshness(&view->timing, now) == SAMPLE_FRESH) {
        open_for_alerts(engine, &view->node, now);
        VEC_EACH (job, &view->jobs)
            open_for_alerts(engine, job, now);
        advance_all(engine, view, now);
    }
    if (engine->unsaved)
        engine_save(engine);
    VEC_EACH (incident, &engine->incidents)
        if (incident->script)
            return true;
    return false;
}

void engine_stop(struct engine *engine, double seconds) {
    double now = clock_uptime();
    collect_scripts(engine, now, now + seconds);
    if (engine->unsaved)
        engine_save(engine);
    VEC_EACH (incident, &engine->incidents) {
        if (incident->script)
            log_line(LOG_NOTICE, "action \"%s\" for %s: %s: still running as collectd stops",
                     engine->policy->actions[incident->action].name,
                     identity_describe(&incident->who).text, incident->reason);
        task_release(&incident->script);
    }
    VEC_FREE(&engine->incidents);
    VEC_FREE(&engine->deeds);
    VEC_FREE(&engine->cues);
}
