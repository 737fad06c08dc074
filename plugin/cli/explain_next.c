#include "cli/explain_next.h"

#include "cli/fit.h"
#include "schedd/foresee.h"
#include "schedd/liveness.h"

void story_say(struct story *story, const char *topic, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct builder item = builder_begin();
    put_text(&item, "topic", topic);
    put_text(&item, "text", text);
    put_item(&story->out, "explanation", builder_end(&item));
}

/* What the daemon beside the schedd will do with the job, and whether it is there to do it. */
struct outlook {
    struct retry retry;
    enum liveness_state daemon;
    bool owner_may_edit;
};

static struct outlook outlook_for(const struct job_ad *job) {
    struct condor condor = condor_as_caller();
    struct schedd_settings settings;
    struct outlook outlook;
    outlook.retry = settings_read(&condor, &settings) ? retry_foresee(job, &settings)
                                                      : retry_leave(condor.problem);
    outlook.daemon = liveness_read(&settings).state;
    outlook.owner_may_edit = !settings.request_protected;
    settings_free(&settings);
    /* A pause does not keep the daemon from making up for a run that slotmem has cut short. */
    if (outlook.daemon == LIVENESS_PAUSED && (job->lowered || retry_is_owed(job)))
        outlook.daemon = LIVENESS_FOLLOWING;
    return outlook;
}

static const char *daemons_moment(enum liveness_state daemon) {
    static const char *const MOMENTS[] = {
        [LIVENESS_DEAD] = "once slotmem's daemon, which is not running, is back at work",
        [LIVENESS_BEHIND] = "once slotmem's daemon, which is behind, is back at work",
        [LIVENESS_PAUSED] = "once the admin has ended slotmem's pause",
        [LIVENESS_FOLLOWING] = "in a moment",
    };
    return MOMENTS[daemon];
}

/* Its requirements keep it from a second run at the lowered size. */
static bool must_wait(const struct job_ad *job) {
    return job->lowered && job->guarded && job->runs > 0;
}

/* The owner's commands for a next run with that request, or with its present one for NaN. */
static struct formatted by_hand(const struct story *story, double mib) {
    struct formatted said = {""};
    if (mib > 0 && mib * MIB != story->job.current_bytes)
        TEXT_FORMAT(said.text, "`condor_qedit %s RequestMemory %.0f%s`", story->id, mib,
                    must_wait(&story->job) ? " SlotmemMustWait false" : "");
    if (story->job.status == STATUS_HELD)
        TEXT_APPEND(said.text, "%s`condor_release %s`", said.text[0] ? ", then " : "", story->id);
    return said;
}

/* Puts the pool's answer for an idle job with that request, or with its present one for NaN, and
 * returns the exit status of `fit --pool`. */
static int ask_pool(struct story *story, double mib) {
    const struct job_needs *needs = &story->needs;
    struct fit_job job = {mib > 0 ? mib * MIB : needs->request_bytes, needs->cpus,
                          needs->required_bytes, !needs->may_be_cut_short};
    struct whole_ad idle =
        whole_ad_with(&story->ad, must_wait(&story->job) ? "JobStatus = 1\nSlotmemMustWait = false"
                                                         : "JobStatus = 1");
    struct builder pool = builder_begin();
    int status = job.request_bytes > 0 && job.cpus > 0 && idle.text
                     ? fit_pool_put(&pool, &job, &idle)
                     : EXIT_FAILURE;
    free(idle.text);
    put(&story->out, "pool", builder_end(&pool));
    return status;
}

static const json_t *pools_answer(const struct story *story) {
    return json_object_get(story->out.object, "pool");
}

/* Says so if no slot would take the next run, however long the job waited for room. */
static bool warn_if_stuck(struct story *story, double mib) {
    int status = job_ad_takes_slot(&story->job) ? ask_pool(story, mib) : EXIT_SUCCESS;
    bool stuck =
        status == EXIT_NEVER || (status == EXIT_NO && !fit_pool_waits(pools_answer(story)));
    if (stuck)
        story_say(story, "", "%s", fit_pool_verdict(pools_answer(story)).text);
    return stuck;
}

static void tell_restoration(struct story *story, const struct outlook *outlook) {
    double mib = story->job.requested_bytes / MIB;
    story_say(story, "Next", "It gets its %.0f MiB back %s, and cannot start before that.", mib,
              daemons_moment(outlook->daemon));
    if (outlook->daemon != LIVENESS_FOLLOWING && outlook->owner_may_edit)
        story_say(story, "", "To run it now: %s.", by_hand(story, mib).text);
    warn_if_stuck(story, mib);
}

static void tell_room(struct story *story) {
    int status = ask_pool(story, NAN);
    const json_t *pool = pools_answer(story);
    if (status == EXIT_SUCCESS)
        story_say(story, "Idle",
                  "Memory is not what it waits for: there is room for it now, on %s. If it does "
                  "not start soon, see `condor_q -better-analyze %s`.",
                  cli_count(pool, "nodes_now", "node").text, story->id);
    else
        story_say(story, "Idle", "%s%s", fit_pool_verdict(pool).text,
                  status == EXIT_FAILURE || get_number(pool, "slots_unmatched") > 0
                      ? FORMAT(" See `condor_q -better-analyze %s`.", story->id)
                      : "");
    if (story->needs.depends_on_slot)
        story_say(story, "", "What it asks for cannot be worked out without a slot.");
    struct formatted note = fit_pool_requirement_note(pool);
    if (note.text[0] && !(story->job.allocated_bytes < story->needs.required_bytes))
        story_say(story, "", "%s", note.text);
}

void explain_idle(struct story *story) {
    const struct job_ad *job = &story->job;
    if (!must_wait(job))
        tell_room(story);
    if (!must_wait(job) && !retry_is_below_peak(job))
        return;
    struct outlook outlook = outlook_for(job);
    if (must_wait(job)) {
        story_say(story, "Idle", "Its run with less memory than it asked for %s.",
                  job->exits ? "failed" : "was cut short");
        tell_restoration(story, &outlook);
    } else if (outlook.retry.step == RETRY_RESIZE && outlook.retry.request_mib > 0) {
        story_say(story, "Next",
                  "It has used more than it asks for, so it is raised to %.0f MiB %s.",
                  outlook.retry.request_mib, daemons_moment(outlook.daemon));
    }
}

static void tell_release(struct story *story, const struct outlook *outlook) {
    const struct retry *retry = &outlook->retry;
    bool at_work = outlook->daemon == LIVENESS_FOLLOWING;
    double mib = retry->request_mib > 0 ? retry->request_mib : story->needs.request_bytes / MIB;
    story_say(story, "Next", "It is released %s, and runs again with %s.",
              at_work && retry->release_time > clock_wall()
                  ? FORMAT("after %s", cli_time(story->out.object, "release_time").text)
                  : daemons_moment(outlook->daemon),
              mib > 0 ? FORMAT("%.0f MiB", mib) : "what its request_memory gives");
    if (warn_if_stuck(story, mib))
        return;
    if (at_work)
        story_say(story, "", "There is nothing to do.");
    else if (outlook->owner_may_edit)
        story_say(story, "", "To run it now: %s.", by_hand(story, retry->request_mib).text);
}

static bool has_periodic_release(const struct story *story) {
    static const char *const SETTINGS[] = {"SYSTEM_PERIODIC_RELEASE",
                                           "SYSTEM_PERIODIC_RELEASE_NAMES"};
    struct condor condor = condor_as_caller();
    bool found = strcasecmp(whole_ad_get(&story->ad, "PeriodicRelease") ?: "false", "false") != 0;
    for (size_t i = 0; !found && i < COUNT_OF(SETTINGS); i++) {
        char rule[8];
        condor_file_setting(&condor, SETTINGS[i], rule, sizeof rule);
        found = rule[0] && strcasecmp(rule, "false") != 0;
    }
    return found;
}

static void tell_stay(struct story *story, const struct outlook *outlook) {
    const struct job_ad *job = &story->job;
    const char *why = retry_is_for_hold(job) ? outlook->retry.why_not : "";
    story_say(story, "Next", "It stays held%s%s%s.",
              has_periodic_release(story)
                  ? ", unless its own or the site's periodic release applies"
                  : "",
              why[0] ? ": " : "", why);
    double mib = job->hold.cause == HOLD_OUTGREW ? story->advice.request_mib : NAN;
    if (must_wait(job))
        mib = fmax(mib, job->requested_bytes / MIB);
    if (!(mib * MIB > fmax(story->needs.request_bytes, 0)))
        story_say(story, "", "`condor_release %s` lets it run again.", story->id);
    else if (outlook->owner_may_edit)
        story_say(story, "", "To run it again: %s.", by_hand(story, mib).text);
    else
        story_say(story, "", "To run it again, submit it with request_memory = %.0f.", mib);
    if (mib > 0)
        warn_if_stuck(story, mib);
}

static const char *cause_of_hold(const struct job_ad *job) {
    static const char *const OUTGREW[] = {
        [HELD_BY_KERNEL] = "The kernel killed it for want of memory.",
        [HELD_BY_SLOTMEM] = "It outgrew its slot, and could borrow no more.",
        [HELD_BY_SITE] = "A rule of the site stopped it for using more memory than it asked for.",
        [HELD_BY_JOB] = "A rule of its own stopped it for using more memory than it asked for.",
    };
    if (job->hold.cause == HOLD_OUTGREW)
        return OUTGREW[job->hold.holder];
    if (job->gave_way)
        return "It ran as opportunistic, and the kernel ended it when other jobs needed the "
               "memory.";
    if (job->hold.cause == HOLD_NODE_RAN_OUT)
        return "Its node ran out of memory, though the job was within its size.";
    if (retry_is_for_hold(job))
        return "Its run had less memory than it asked for, which may be the cause.";
    return strcasestr(job->hold_reason, "memory") ? "Not by slotmem or by the kernel."
                                                  : "Not for memory's sake.";
}

void explain_held(struct story *story) {
    story_say(story, "Held", "%s", cause_of_hold(&story->job));
    story_say(story, "", "HTCondor says: %s", story->job.hold_reason);
    struct outlook outlook = outlook_for(&story->job);
    put_number(&story->out, "release_time", floor(outlook.retry.release_time));
    (isnan(outlook.retry.release_time) ? tell_stay : tell_release)(story, &outlook);
}
