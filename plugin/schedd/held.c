#include "schedd/held.h"

#include "base/system.h"
#include "schedd/blame.h"
#include "schedd/edits.h"
#include "schedd/job_log.h"
#include "schedd/resize.h"

#include <search.h>

/* A shadow that is still winding its run up may write the hold again, after a release. */
static const double SHADOW_SECONDS = 30;

/* A pool may get larger slots, and a release may have had no effect. */
static const double ASK_NODE_SECONDS = 0.2, RECHECK_REFUSAL_SECONDS = 300,
                    RECHECK_SECONDS_PER_JOB = 2, RECHECK_SECONDS = 5;

/* Deciding stops for this round after so long, or a new hold could wait behind many others. Jobs
 * whose requirements differ each cost the collector a call, so a batch takes only so many. */
static const double ROUND_SECONDS = 0.5;
enum { MAX_KINDS_IN_BATCH = 8 };

/* Up to this many jobs at a time get their exact use in their log, at one call for each. */
enum { MAX_EXACT_REASONS = 16 };

/* A new hold must not wait for many calls that only add a cause to another's reason. */
enum { MAX_REFUSALS_AT_ONCE = 16 };

/* Losing this to a restart costs a repeated question or journal line, and nothing else. */
struct held {
    struct job_id id;
    double run, since, due;
    uint64_t owner_key, node_key;
    enum blame blame;
    double peak_mib; /* What its node says that it reached, or 0 or NaN. */
    uint64_t said;   /* The hash of what the journal has about this hold. */
    char *refusal;   /* Why it stays, until that is in its reason. */
};

static void *all_held;
static size_t held_count;
static double next_due = INFINITY;

static struct held *find(struct job_id id) {
    struct held **found = tfind(&id, &all_held, job_id_compare);
    return found ? *found : NULL;
}

static void set_due(struct held *held, double due) {
    held->due = due;
    next_due = fmin(next_due, due);
}

static void forget(struct held *held) {
    tdelete(held, &all_held, job_id_compare);
    held_count--;
    free(held->refusal);
    free(held);
}

static bool ran_short(const struct job_ad *job) {
    return retry_is_for_hold(job) || retry_is_below_peak(job);
}

void held_notice(struct resizer *resizer, const struct job_ad *job) {
    struct held *held = find(batch_id(job));
    if (held && (!ran_short(job) || held->run != job->runs)) {
        forget(held);
        held = NULL;
    }
    if (!ran_short(job))
        return;
    if (!held && (held = malloc(sizeof *held))) {
        const char *node = ads_node_of(job->last_slot);
        *held = (struct held){batch_id(job),
                              job->runs,
                              clock_uptime(),
                              .owner_key = job->owner_key,
                              .node_key = text_hash(node, strlen(node)),
                              .blame = blame_is_open(job) ? BLAME_NOT_YET : BLAME_JOB};
        if (!tsearch(held, &all_held, job_id_compare)) {
            free(held);
            held = NULL;
        }
        held_count += held != NULL;
    }
    if (!held) {
        TEXT_COPY(resizer->problem, "out of memory");
        return;
    }
    free(held->refusal);
    held->refusal = NULL;
    set_due(held, 0);
}

bool held_is_blameless(struct job_id id) {
    const struct held *held = find(id);
    return held && held->blame != BLAME_JOB;
}

struct round {
    struct resizer *resizer;
    double now;
    VEC(struct held *) due;
    struct batch *batch;
    edit_list edits, dry_edits;
    size_t refusals, kinds;
    const char *requirements; /* The Requirements of the batch's last job. */
};

static void collect(const void *node, VISIT order, void *context) {
    struct round *round = context;
    struct held *held = *(struct held *const *)node;
    if (order != postorder && order != leaf)
        return;
    /* One that has left the queue is collected too, to be forgotten. */
    bool due = held->due <= round->now || !job_table_find(&round->resizer->table, held->id);
    if (!due || !VEC_ADD(&round->due, held))
        set_due(held, held->due);
}

/* Whether the journal lacks this, about this hold. */
static bool is_unsaid(struct held *held, const char *text) {
    uint64_t before = held->said;
    held->said = text_hash(text, strlen(text));
    return held->said != before;
}

/* The owner sees this in `condor_q -hold`, with no need to know of slotmem. */
static void add_cause_to_reason(struct round *round, struct held *held, const struct queued *job) {
    const char *old = job_table_text(&round->resizer->table, job, HoldReason);
    AUTO_FREE char *ending = text_printed(HOLD_STAYS "%s\"", held->refusal);
    const char *end = old ? strstr(old, HOLD_STAYS) ?: strrchr(old, '"') : NULL;
    if (ending && end && end > old && old[0] == '"' && !text_equal(end, ending)) {
        if (++round->refusals > MAX_REFUSALS_AT_ONCE)
            return set_due(held, 0);
        edits_add(round->resizer, &round->edits, job,
                  (struct edit){
                      .text = text_printed("HoldReason=%.*s%s", (int)(end - old), old, ending)});
    }
    free(held->refusal);
    held->refusal = NULL;
    set_due(held, round->now +
                      fmax(RECHECK_REFUSAL_SECONDS, RECHECK_SECONDS_PER_JOB * (double)held_count));
}

static void stay(struct round *round, struct held *held, const struct queued *record,
                 const struct job_ad *job, const struct retry *retry) {
    struct resizer *resizer = round->resizer;
    if (retry->why_not[0] && is_unsaid(held, retry->why_not))
        resizer_record(resizer, (struct resizer_line){"resize", "refused", retry->why_not,
                                                      job->hold_reason, .job = job});
    if (retry->step == RETRY_REFUSE && !resizer->settings.dry_run &&
        (held->refusal = strdup(retry->why_not)))
        add_cause_to_reason(round, held, record);
}

static void print_resize(FILE *out, const struct job_table *table, const struct queued *record,
                         const struct job_ad *job, const struct retry *retry) {
    if (retry->number)
        fprintf(out, "SlotmemRetries=%.0f\nSlotmemRetriedRun=%.0f\n", retry->number, job->runs);
    if (isnan(retry->request_mib) || retry->request_mib == job->current_bytes / MIB)
        return;
    fprintf(out, "RequestMemory=%.0f\n%s", retry->request_mib,
            job->learned_why[0] ? "SlotmemLearned=undefined\n" : "");
    struct formatted number = text_formatted("%.0f", job->current_bytes / MIB);
    if (!job->resized)
        fprintf(out, "SlotmemFirstRequest=%s\n",
                job_table_text(table, record, RequestMemory) ?: number.text);
    /* An idle job gets no release, whose reason would tell its owner. */
    if (job->status == STATUS_IDLE)
        job_log_print_edit(out, table, record, true);
}

static void resize(struct round *round, struct held *held, const struct queued *record,
                   const struct job_ad *job, const struct retry *retry) {
    struct resizer *resizer = round->resizer;
    bool dry_run = resizer->settings.dry_run;
    struct formatted reason =
        job->status == STATUS_IDLE
            ? text_formatted("run %.0f used %.0f MiB before it was evicted, so the next asks for "
                             "%.0f MiB",
                             job->runs, job->peak_bytes / MIB, retry->request_mib)
            : text_formatted("run %.0f outgrew %.0f MiB, so retry %.0f of %.0f asks for %s",
                             job->runs, job->hold.reached_mib, retry->number,
                             resizer->settings.rules.max_retries,
                             isnan(retry->request_mib) ? "what its own expression gives"
                                                       : FORMAT("%.0f MiB", retry->request_mib));
    if (dry_run && !is_unsaid(held, reason.text))
        return;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        print_resize(out, &resizer->table, record, job, retry);
        fclose(out);
    }
    edits_add(resizer, dry_run ? &round->dry_edits : &round->edits, record,
              (struct edit){.action = "resize", .text = text, .reason = strdup(reason.text)});
}

static void release(struct round *round, struct held *held, const struct queued *record,
                    const struct job_ad *job, const struct retry *retry) {
    const struct schedd_settings *settings = &round->resizer->settings;
    /* A run that slotmem has cut short is made up for in any mode, or the job would be worse off.
     */
    bool owed = retry_is_owed(job);
    bool dry_run = !owed && (settings->installed ? settings->dry_run : !job->retried);
    double wait = settings->installed && !dry_run ? retry->release_time - clock_wall() : 0;
    if (wait > 0)
        return set_due(held, round->now + wait);
    struct formatted reason =
        retry_release_reason(retry, job, &settings->rules, round->due.count > MAX_EXACT_REASONS);
    if (dry_run && (!settings->installed || !is_unsaid(held, reason.text)))
        return;
    if (!dry_run)
        set_due(held, round->now + RECHECK_SECONDS);
    edits_add(round->resizer, dry_run ? &round->dry_edits : &round->edits, record,
              (struct edit){.kind = EDIT_RELEASE,
                            .action = "release",
                            .text = strdup(reason.text),
                            .reason = strdup(reason.text + strlen("slotmem: "))});
}

static void decide_batch(struct round *round) {
    static struct retry retries[BATCH_JOBS];
    struct resizer *resizer = round->resizer;
    struct batch *batch = round->batch;
    if (batch->count && !resize_decide(&resizer->condor, &resizer->settings, batch, retries)) {
        resizer_fail(resizer);
        batch_clear(batch);
    }
    for (size_t i = 0; i < batch->count; i++) {
        struct job_id id = batch_id(&batch->jobs[i]);
        (retries[i].step == RETRY_RESIZE ? resize : stay)(
            round, find(id), job_table_find(&resizer->table, id), &batch->jobs[i], &retries[i]);
    }
    batch_clear(batch);
    round->kinds = 0;
}

/* A process that only gives jobs their requests back is about to exit, so it cannot wait for a node
 * or a delay. */
static bool only_restores(const struct resizer *resizer) {
    return resizer->only_restores || !resizer->settings.installed;
}

/* Returns whether the job is ready for its next step. */
static bool settle_blame(struct round *round, struct held *held, struct job_ad *job) {
    struct resizer *resizer = round->resizer;
    if (job->has_shadow && !only_restores(resizer) && round->now < held->since + SHADOW_SECONDS) {
        set_due(held, held->since + SHADOW_SECONDS);
        return false;
    }
    if (held->blame == BLAME_NOT_YET) {
        bool asks = !only_restores(resizer) && blame_is_open(job);
        held->blame = asks ? blame_ask(&resizer->condor, job, &held->peak_mib) : BLAME_JOB;
        if (held->blame == BLAME_NOT_YET && clock_uptime() > held->since + BLAME_SECONDS)
            held->blame = BLAME_JOB;
    }
    blame_apply(job, held->blame, held->peak_mib);
    if (held->blame == BLAME_NOT_YET)
        set_due(held, round->now + ASK_NODE_SECONDS);
    return held->blame != BLAME_NOT_YET;
}

static void advance(struct round *round, struct held *held) {
    struct resizer *resizer = round->resizer;
    const struct queued *record = job_table_find(&resizer->table, held->id);
    struct job_ad job;
    if (!record)
        return forget(held);
    held->due = INFINITY;
    if (held->refusal && !resizer->paused)
        return add_cause_to_reason(round, held, record);
    job_table_read(&resizer->table, record, &job);
    /* restore.c edits such a job first, and that edit brings it here again. */
    if (job.transformed || job.lowered || !settle_blame(round, held, &job) ||
        (resizer->paused && !retry_is_owed(&job)))
        return;
    struct retry retry = retry_plan(&job, &resizer->settings.rules, clock_wall());
    if (retry.step == RETRY_RELEASE)
        return release(round, held, record, &job, &retry);
    if (only_restores(resizer))
        return;
    if (retry.step != RETRY_RESIZE)
        return stay(round, held, record, &job, &retry);
    /* The table keeps equal texts once. */
    const char *requirements = job_table_text(&resizer->table, record, Requirements);
    round->kinds += requirements != round->requirements;
    round->requirements = requirements;
    if (round->kinds > MAX_KINDS_IN_BATCH || !batch_add(round->batch, &job)) {
        decide_batch(round);
        batch_add(round->batch, &job);
    }
}

/* The newest holds come first, and those that have had an answer last. Within a second, an owner's
 * jobs come together, so that they share a batch, and then those of one node. */
static int compare_turns(const void *a, const void *b) {
    const struct held *first = *(struct held *const *)a;
    const struct held *second = *(struct held *const *)b;
    int order = ORDER(first->said != 0, second->said != 0);
    order = order ? order : ORDER(floor(second->since), floor(first->since));
    order = order ? order : ORDER(first->owner_key, second->owner_key);
    order = order ? order : ORDER(first->node_key, second->node_key);
    return order ? order : job_id_compare(first, second);
}

bool held_advance(struct resizer *resizer) {
    struct round round = {resizer, .now = clock_uptime()};
    if (round.now < next_due)
        return false;
    AUTO_FREE struct batch *batch = round.batch = calloc(1, sizeof *batch);
    if (!batch)
        return !TEXT_COPY(resizer->problem, "out of memory");
    next_due = INFINITY;
    twalk_r(all_held, collect, &round);
    VEC_SORT(&round.due, compare_turns);
    bool any_new = round.due.count && !round.due.at[0]->said;
    VEC_EACH (held, &round.due) {
        bool in_time = held == round.due.at || clock_uptime() < round.now + ROUND_SECONDS;
        if (in_time && !(any_new && (*held)->said))
            advance(&round, *held);
        else
            set_due(*held, 0);
    }
    decide_batch(&round);
    VEC_FREE(&round.due);
    edits_apply(resizer, &round.edits, false);
    edits_apply(resizer, &round.dry_edits, true);
    return !next_due;
}
