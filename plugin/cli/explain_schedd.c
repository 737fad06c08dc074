/* `slotmem explain JOB` on an access point: what memory has to do with a job's state. */
#include "cli/explain_next.h"
#include "cli/fit.h"
#include "cli/schedd.h"
#include "schedd/blame.h"

enum { INDENT = 11 };

static void tell_request(struct story *story) {
    const struct job_ad *job = &story->job;
    double now = story->needs.request_bytes;
    if (!isnan(job->requested_bytes))
        story_say(story, "Requested", "%.0f MiB.", job->requested_bytes / MIB);
    else
        story_say(story, "Requested", job->own_expression ? "By an expression." : "Unknown.");
    if (job->learned_bytes > 0)
        story_say(story, "", "Learning (SLOTMEM_LEARN) changed that to %.0f MiB%s.",
                  job->learned_bytes / MIB, strchrnul(job->learned_why, ','));
    if (now > 0 && now != job->requested_bytes && now != job->learned_bytes)
        story_say(story, "", "It now asks for %.0f MiB%s.", now / MIB,
                  job->resized ? ", since it has needed more" : "");
    if (job->lowered && job->guarded &&
        (job->runs ? job->status == STATUS_RUNNING : job_ad_is_queued(job)))
        story_say(story, "", "If that run ends badly, it runs again with %.0f MiB.",
                  job->requested_bytes / MIB);
    if (job->fell_short && !job->lowered)
        story_say(
            story, "",
            "Learning tried it with less, and that run ended badly. So it got its request back, "
            "and the run does not count against it.");
    if (job->allocated_bytes > 0)
        story_say(story, "Allocated", "%.0f MiB, in its latest run.", job->allocated_bytes / MIB);
    struct formatted note = fit_requirement_note(story->needs.required_bytes, job->allocated_bytes);
    if (note.text[0])
        story_say(story, "", "%s", note.text);
}

static void tell_use(struct story *story) {
    const struct job_ad *job = &story->job;
    const struct sizing *sizing = &story->advice.sizing;
    if (story->advice.by_htcondor)
        story_say(
            story, "Peak",
            "%.0f MiB, by HTCondor's own figure, since slotmem did not measure it. That can miss a "
            "short peak, and can count cache or shared memory too.",
            sizing->peak_bytes / MIB);
    else if (sizing->measured)
        story_say(story, "Peak",
                  "At least %.0f MiB%s. A rise after its last sample can be missing.",
                  sizing->peak_bytes / MIB,
                  sizing->peak_upper_bytes > 1.1 * sizing->peak_bytes
                      ? FORMAT(", and perhaps up to %.0f MiB", sizing->peak_upper_bytes / MIB)
                      : "");
    else if (job->starts > 0)
        story_say(story, "Peak", "Unknown: no figure has reached the schedd.");
    if (job->starved)
        story_say(story, "", "It stalled, rereading files that it had no room to keep in memory.");
    if (job->killed)
        story_say(story, "", "The kernel killed one of its processes for want of memory.");
    if (job->lost_runs > 0)
        story_say(story, "Lost", "%s, for want of memory.",
                  cli_count(story->out.object, "lost_runs", "run").text);
}

/* The node keeps a slot's letter only until another job has that slot. */
static void tell_backing(struct story *story, struct condor *condor) {
    const struct job_ad *job = &story->job;
    char slot[FULL_NAME_SIZE];
    ads_string(whole_ad_get(&story->ad, "RemoteHost") ?: "", '\0', slot, sizeof slot);
    bool opportunistic = job->status == STATUS_RUNNING && blame_ask_backing(condor, slot) == 'o';
    put_flag(&story->out, "opportunistic", opportunistic);
    if (opportunistic)
        story_say(story, "Runs", "%s", OPPORTUNISTIC_RUN);
    if (job->status == STATUS_IDLE && job->starts == 1 && !job->exits && !job->retries &&
        blame_ask_backing(condor, job->last_slot) != '-')
        story_say(
            story, "Evicted",
            "Its first run was on a node that overcommits, and may have given way to other jobs. "
            "That is no retry, and its next run is guaranteed.");
}

static void tell_advice(struct story *story) {
    const struct advice *advice = &story->advice;
    if (advice->request_mib > 0)
        story_say(story, "Ask for", "request_memory = %.0f", advice->request_mib);
    else if (story->job.ended > 0 && advice->sizing.measured)
        story_say(story, "Ask for",
                  "No less than before: it did not succeed, and may have needed more.");
    if (advice->request_mib > 0 && story->job.status == STATUS_RUNNING)
        story_say(story, "", "That is for what it has used so far.");
    if (advice->request_mib > 0 && story->job.cluster_jobs > 1)
        story_say(story, "",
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
    put_number(out, "current_request_bytes", story->needs.request_bytes);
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

static void take_ad(struct job_id id, struct whole_ad *ad, void *context) {
    (void)id;
    struct whole_ad *kept = context;
    free(kept->text);
    *kept = *ad;
    *ad = (struct whole_ad){0};
}

static int tell(struct story *story, struct condor *condor) {
    const struct job_ad *job = &story->job;
    TEXT_FORMAT(story->id, "%.0f.%.0f", job->cluster, job->proc);
    story->needs = (struct job_needs){.request_bytes = NAN};
    if (isnan(job->ended) &&
        !(whole_ads_query(condor, CONDOR_WORDS(story->id), take_ad, &story->ad) &&
          job_needs_read(condor, &story->ad, &story->needs))) {
        log_line(LOG_ERR, "cannot ask the schedd about job %s: %s", story->id, condor->problem);
        return EXIT_FAILURE;
    }
    double peak_mib = NAN;
    enum blame blame = blame_is_open(job) ? blame_ask(condor, job, &peak_mib) : BLAME_JOB;
    blame_apply(&story->job, blame, peak_mib);
    struct siblings alone = {0};
    story->out = builder_begin_document();
    story->out.failed |= !siblings_add(job, &alone);
    story->advice = advice_for((struct sibling_group){alone.jobs.at, alone.jobs.count});
    siblings_free(&alone);
    put_facts(story);
    tell_request(story);
    tell_backing(story, condor);
    tell_use(story);
    if (job->status == STATUS_IDLE && job_ad_takes_slot(job))
        explain_idle(story);
    if (job->status == STATUS_HELD)
        explain_held(story);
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
    if (found.count == 1) {
        int status = tell(&story, &condor);
        free(story.ad.text);
        return status;
    }
    if (found.count)
        log_line(LOG_ERR,
                 "cluster %s has several jobs; name one, as in %s.%.0f, or see "
                 "`slotmem report --job %s`",
                 id, id, story.job.proc, id);
    else
        log_line(LOG_ERR, "the schedd has no job %s, in its queue or its history", id);
    return found.count ? EXIT_USAGE : EXIT_NO;
}
