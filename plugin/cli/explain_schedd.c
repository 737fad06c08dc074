/* `slotmem explain JOB` on an access point: what memory has to do with a job's state. */
#include "cli/fit.h"
#include "cli/schedd.h"
#include "condor/queue.h"
#include "schedd/blame.h"
#include "schedd/foresee.h"
#include "schedd/liveness.h"

enum { INDENT = 11 };

struct story {
    struct builder out;
    struct job_ad job;
    struct queued_job queued; /* Only while it is in the queue. */
    struct advice advice;
    char id[24];
};

__attribute__((format(printf, 3, 4))) static void say(struct story *story, const char *topic,
                                                      const char *format, ...) {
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

static void tell_request(struct story *story) {
    const struct job_ad *job = &story->job;
    double now = story->queued.request_bytes;
    if (!isnan(job->requested_bytes))
        say(story, "Requested", "%.0f MiB.", job->requested_bytes / MIB);
    else
        say(story, "Requested", job->own_expression ? "By an expression." : "Unknown.");
    if (job->learned_bytes > 0)
        say(story, "", "Learning (SLOTMEM_LEARN) changed that to %.0f MiB%s.",
            job->learned_bytes / MIB, strchrnul(job->learned_why, ','));
    if (now > 0 && now != job->requested_bytes && now != job->learned_bytes)
        say(story, "", "It now asks for %.0f MiB%s.", now / MIB,
            job->resized ? ", since it has needed more" : "");
    if (job->allocated_bytes > 0)
        say(story, "Allocated", "%.0f MiB, in its latest run.", job->allocated_bytes / MIB);
}

static void tell_use(struct story *story) {
    const struct job_ad *job = &story->job;
    const struct sizing *sizing = &story->advice.sizing;
    if (story->advice.by_htcondor)
        say(story, "Peak",
            "%.0f MiB, by HTCondor's own figure, since slotmem did not measure it. That can miss a "
            "short peak, and can count cache or shared memory too.",
            sizing->peak_bytes / MIB);
    else if (sizing->measured)
        say(story, "Peak", "At least %.0f MiB%s. A rise after its last sample can be missing.",
            sizing->peak_bytes / MIB,
            sizing->peak_upper_bytes > 1.1 * sizing->peak_bytes
                ? FORMAT(", and perhaps up to %.0f MiB", sizing->peak_upper_bytes / MIB)
                : "");
    else if (job->starts > 0)
        say(story, "Peak", "Unknown: no figure has reached the schedd.");
    if (job->starved)
        say(story, "", "It stalled, rereading files that it had no room to keep in memory.");
    if (job->killed)
        say(story, "", "The kernel killed one of its processes for want of memory.");
    if (job->lost_runs > 0)
        say(story, "Lost", "%s, for want of memory.",
            cli_count(story->out.object, "lost_runs", "run").text);
}

/* Returns the exit status of `fit --pool` for the job's next run. */
static int ask_pool(struct story *story, struct formatted *verdict) {
    const struct queued_job *queued = &story->queued;
    struct builder pool = builder_begin();
    struct fit_job job = {queued->request_bytes, fmax(queued->cpus, 1), queued->required_bytes};
    int status = job.request_bytes > 0 ? fit_pool_put(&pool, &job) : EXIT_FAILURE;
    *verdict = fit_pool_verdict(pool.object);
    put(&story->out, "pool", builder_end(&pool));
    return status;
}

static void tell_idle(struct story *story) {
    struct formatted verdict;
    if (ask_pool(story, &verdict) != EXIT_SUCCESS) {
        say(story, "Idle", "%s", verdict.text);
        return;
    }
    say(story, "Idle",
        "Memory is not what it waits for: there is room for it now, on %s. If it does not start "
        "soon, see `condor_q -better-analyze %s`.",
        cli_count(json_object_get(story->out.object, "pool"), "nodes_now", "node").text, story->id);
}

static struct formatted release_moment(struct story *story, struct liveness liveness) {
    if (liveness.state == LIVENESS_PAUSED)
        return text_formatted("once the admin has ended slotmem's pause");
    if (liveness.state != LIVENESS_FOLLOWING)
        return text_formatted("once slotmem's daemon, which is %s, is back at work",
                              liveness.state == LIVENESS_DEAD ? "not running" : "behind");
    if (get_number(story->out.object, "release_time") <= clock_wall())
        return text_formatted("in a moment");
    return text_formatted("after %s", cli_time(story->out.object, "release_time").text);
}

static void tell_next(struct story *story) {
    struct condor condor = condor_as_caller();
    struct schedd_settings settings;
    struct retry retry = settings_read(&condor, &settings) ? retry_foresee(&story->job, &settings)
                                                           : retry_leave(condor.problem);
    struct liveness liveness = liveness_read(&settings);
    settings_free(&settings);
    put_number(&story->out, "release_time", floor(retry.release_time));
    if (!isnan(retry.release_time)) {
        struct formatted verdict;
        if (!isnan(retry.request_mib))
            story->queued.request_bytes = retry.request_mib * MIB;
        say(story, "Next", "It is released %s, and runs again with %.0f MiB. %s",
            release_moment(story, liveness).text, story->queued.request_bytes / MIB,
            ask_pool(story, &verdict) == EXIT_NEVER ? verdict.text : "There is nothing to do.");
        return;
    }
    bool for_memory = story->job.hold.cause != HOLD_NOT_MEMORY;
    say(story, "Next", "It stays held%s%s%s.",
        story->queued.other_release ? ", unless its own or the site's periodic release applies"
                                    : "",
        for_memory ? ": " : "", for_memory ? retry.why_not : "");
    if (story->job.hold.cause == HOLD_OUTGREW && story->advice.request_mib > 0)
        say(story, "",
            "To run it again: `condor_qedit %s RequestMemory %.0f`, then "
            "`condor_release %s`.",
            story->id, story->advice.request_mib, story->id);
    else
        say(story, "", "`condor_release %s` lets it run again.", story->id);
}

static void tell_held(struct story *story) {
    static const char *const OUTGREW[] = {
        [HELD_BY_KERNEL] = "The kernel killed it for want of memory.",
        [HELD_BY_SLOTMEM] = "It outgrew its slot, and the node had no memory to lend.",
        [HELD_BY_SITE] = "A rule of the site stopped it for using more memory than it asked for.",
        [HELD_BY_JOB] = "A rule of its own stopped it for using more memory than it asked for.",
    };
    const struct job_ad *job = &story->job;
    if (job->hold.cause == HOLD_OUTGREW)
        say(story, "Held", "%s", OUTGREW[job->hold.holder]);
    else if (job->hold.cause == HOLD_NODE_RAN_OUT)
        say(story, "Held", "Its node ran out of memory, though the job was within its size.");
    else
        say(story, "Held", "%s",
            strcasestr(job->hold_reason, "memory") ? "Not by slotmem or by the kernel."
                                                   : "Not for memory's sake.");
    say(story, "", "HTCondor says: %s", job->hold_reason);
    tell_next(story);
}

static void tell_advice(struct story *story) {
    const struct advice *advice = &story->advice;
    if (advice->request_mib > 0)
        say(story, "Ask for", "request_memory = %.0f", advice->request_mib);
    else if (story->job.ended > 0 && advice->sizing.measured)
        say(story, "Ask for", "No less than before: it did not succeed, and may have needed more.");
    if (advice->request_mib > 0 && story->job.cluster_jobs > 1)
        say(story, "",
            "That is for this job alone. `slotmem report --job %.0f` covers its cluster.",
            story->job.cluster);
}

static const char *state_of(const struct job_ad *job) {
    static const char *const STATES[] = {"",          "idle", "running", "removed",
                                         "completed", "held", "running", "running"};
    bool known = job->status >= 0 && job->status < (int)COUNT_OF(STATES);
    return known ? STATES[(int)job->status] : "";
}

static void put_facts(struct story *story) {
    const struct job_ad *job = &story->job;
    const struct advice *advice = &story->advice;
    struct builder *out = &story->out;
    put_text(out, "source", "schedd");
    put_text(out, "job", story->id);
    put_text(out, "owner", job->owner);
    put_text(out, "program", job->work.step);
    put_text(out, "state", state_of(job));
    put_number(out, "requested_bytes", job->requested_bytes);
    put_number(out, "current_request_bytes", story->queued.request_bytes);
    put_number(out, "allocated_bytes", job->allocated_bytes);
    put_number(out, "peak_bytes", advice->sizing.peak_bytes);
    put_number(out, "peak_upper_bytes", advice->sizing.peak_upper_bytes);
    put_text(out, "measured_by",
             advice->by_htcondor ? "htcondor" : (advice->sizing.measured ? "slotmem" : ""));
    put_number(out, "lost_runs", job->lost_runs);
    put_text(out, "hold_reason", job->status == STATUS_HELD ? job->hold_reason : "");
    put_number(out, "request_memory_mib", advice->request_mib);
    put_list(out, "explanation");
}

static void print_story(const json_t *story) {
    printf("Job %s of %s (%s) is %s.\n\n", get_text(story, "job"), cli_text(story, "owner").text,
           cli_text(story, "program").text, cli_text(story, "state").text);
    JSON_EACH (part, json_object_get(story, "explanation"))
        cli_paragraph(INDENT, get_text(part, "topic"), "%s", get_text(part, "text"));
}

static int tell(struct story *story, struct condor *condor) {
    const struct job_ad *job = &story->job;
    TEXT_FORMAT(story->id, "%.0f.%.0f", job->cluster, job->proc);
    story->queued = (struct queued_job){.request_bytes = NAN};
    if (isnan(job->ended) && !queue_read_job(condor, story->id, &story->queued)) {
        log_line(LOG_ERR, "cannot ask the schedd about job %s: %s", story->id, condor->problem);
        return EXIT_FAILURE;
    }
    double peak_mib = NAN;
    if (blame_is_open(job) && blame_ask(condor, job, &peak_mib) == BLAME_NODE)
        job_ad_blame_node(&story->job);
    else if (peak_mib > 0)
        job_ad_take_peak(&story->job, peak_mib);
    struct siblings alone = {0};
    story->out = builder_begin_document();
    story->out.failed |= !siblings_add(job, &alone);
    story->advice = advice_for((struct sibling_group){alone.jobs.at, alone.jobs.count});
    siblings_free(&alone);
    put_facts(story);
    tell_request(story);
    tell_use(story);
    if (job->status == STATUS_IDLE && job_ad_takes_slot(job))
        tell_idle(story);
    if (job->status == STATUS_HELD)
        tell_held(story);
    tell_advice(story);
    return cli_show(&story->out, print_story, EXIT_SUCCESS);
}

struct finding {
    struct job_ad *job;
    unsigned count;
};

static bool take_job(const struct job_ad *job, void *context) {
    struct finding *found = context;
    *found->job = *job;
    found->count++;
    return true;
}

int explain_schedd(double cluster, double proc, bool (*runs_here)(void)) {
    char id[24];
    TEXT_FORMAT(id, "%.0f%s", cluster, isnan(proc) ? "" : FORMAT(".%.0f", proc));
    struct condor condor = condor_as_caller();
    struct story story = {0};
    struct finding found = {.job = &story.job};
    const char *limit = isnan(proc) ? "2" : "1";
    bool answered =
        job_ads_query(&condor, CONDOR_WORDS("condor_q", "-limit", limit, id), take_job, &found) &&
        (found.count || job_ads_query(&condor, CONDOR_WORDS("condor_history", "-limit", limit, id),
                                      take_job, &found));
    bool may_run = found.count != 1 || text_equal(state_of(&story.job), "running");
    if (may_run && runs_here && runs_here())
        return ASK_THE_NODE;
    if (!answered) {
        log_line(LOG_ERR, "cannot ask the schedd about job %s: %s", id, condor.problem);
        return EXIT_FAILURE;
    }
    if (found.count == 1)
        return tell(&story, &condor);
    if (found.count)
        log_line(LOG_ERR,
                 "cluster %s has several jobs; name one, as in %s.%.0f, or see "
                 "`slotmem report --job %s`",
                 id, id, story.job.proc, id);
    else
        log_line(LOG_ERR, "the schedd has no job %s, in its queue or its history", id);
    return found.count ? EXIT_USAGE : EXIT_NO;
}
