#include "remedy/engine.h"

#include "base/clock.h"
#include "base/errand.h"
#include "base/log.h"
#include "base/text.h"

enum { MOST_RUNNING_PER_ACTION = 4 };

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

/* The job that was in the slot when the value was measured, if it still is. */
static const struct subject *subject_of_tip(const struct tip *tip, const struct view *view) {
    if (!value_is_of_slot(tip->value))
        return &view->node;
    VEC_EACH (job, &view->jobs)
        if (text_equal(job->who.slot, tip->slot) && job->who.global_job_id[0] &&
            view->sampled_at - job->value[SLOT_RUNNING_SECONDS] <= tip->measured_at)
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

static void decide(struct engine *engine, struct incident *incident, enum outcome outcome,
                   const char *detail, double now) {
    static const char *const WORDS[] = {"done", "failed", "refused", "dry run", "put off"};
    incident_record(incident, outcome, now);
    engine->unsaved = true;
    if (outcome == OUTCOME_PUT_OFF && text_equal(incident->put_off, detail))
        return;
    TEXT_COPY(incident->put_off, outcome == OUTCOME_PUT_OFF ? detail : "");
    engine->outcomes[incident->action][outcome == OUTCOME_PUT_OFF ? OUTCOME_REFUSED : outcome]++;
    bool plain = outcome == OUTCOME_DONE || outcome == OUTCOME_DRY_RUN;
    log_line(outcome == OUTCOME_FAILED ? LOG_ERR : LOG_NOTICE,
             "action \"%s\"%s for %s: %s: %s%s%s%s", engine->policy->actions[incident->action].name,
             incident->clearing ? " (on clear)" : "", identity_describe(&incident->who).text,
             incident->reason, WORDS[outcome], plain ? "" : " (", plain ? "" : detail,
             plain ? "" : ")");
}

static bool has_room_for(const struct engine *engine, int action) {
    size_t running = 0;
    VEC_EACH (incident, &engine->incidents)
        running += incident->script && incident->action == action;
    return running < MOST_RUNNING_PER_ACTION;
}

static void run(struct engine *engine, struct incident *incident, const struct subject *subject,
                bool clearing, double now) {
    if (!has_room_for(engine, incident->action))
        return;
    incident->clearing = clearing;
    incident_explain(incident, engine->policy, subject, now);
    if (engine->policy->dry_run) {
        decide(engine, incident, OUTCOME_DRY_RUN, "", now);
        return;
    }
    /* Saved first: after a crash, a script that may have run is not run again, and is undone. */
    struct incident before = *incident;
    incident->phase = PHASE_SPENT;
    incident->needs_undoing = true;
    engine_save(engine);
    *incident = before;
    incident->script = script_start(incident, engine->policy, subject, engine->folders);
    if (!incident->script)
        decide(engine, incident, OUTCOME_PUT_OFF, "out of memory or threads", now);
}

static void advance(struct engine *engine, struct incident *incident, const struct view *view,
                    double now) {
    const struct subject *subject = view_find(view, &incident->who);
    enum move move = incident_next(incident, &engine->incidents, engine->policy, view, now);
    if (move == MOVE_ACT || move == MOVE_UNDO)
        run(engine, incident, subject, move == MOVE_UNDO, now);
    if (move == MOVE_REFUSE)
        decide(engine, incident, OUTCOME_REFUSED,
               subject ? "the condition no longer holds" : "the job has ended", now);
    if (move == MOVE_REFUSE || move == MOVE_CLOSE) {
        incident->phase = PHASE_CLOSED;
        engine->unsaved = true;
    }
}

static void collect_scripts(struct engine *engine, double now, double deadline) {
    VEC_EACH (incident, &engine->incidents) {
        struct script_verdict verdict;
        if (incident->script &&
            script_finish(&incident->script, deadline ? deadline - clock_uptime() : 0, &verdict))
            decide(engine, incident, verdict.outcome, verdict.detail, now);
    }
    VEC_KEEP(incident, &engine->incidents, incident->phase != PHASE_CLOSED);
}

bool engine_turn(struct engine *engine, const struct view *view, double now) {
    collect_scripts(engine, now, 0);
    if (view_is_fresh(view, now)) {
        open_for_alerts(engine, &view->node, now);
        VEC_EACH (job, &view->jobs)
            open_for_alerts(engine, job, now);
        VEC_EACH (incident, &engine->incidents)
            advance(engine, incident, view, now);
        VEC_KEEP(incident, &engine->incidents, incident->phase != PHASE_CLOSED);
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
        errand_release(&incident->script);
    }
    VEC_FREE(&engine->incidents);
}
