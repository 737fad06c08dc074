#include "schedd/restore.h"

#include "base/system.h"
#include "schedd/batch.h"
#include "schedd/edits.h"
#include "schedd/job_log.h"
#include "schedd/limits.h"
#include "schedd/lowering.h"

/* These are what the transform put into every job, beside SlotmemFirstRequest. */
static const char *const OF_TRANSFORM[] = {
    "SlotmemHold",     "SlotmemHeldUsed",       "SlotmemHeldAllocated", "SlotmemKilled",
    "SlotmemKilledAt", "SlotmemBystander",      "SlotmemSiteHeld",      "SlotmemSiteUsage",
    "SlotmemReached",  "SlotmemOutgrown",       "SlotmemWanted",        "SlotmemMayLower",
    "SlotmemLowered",  "SlotmemLearnedRequest",
};

struct waiting {
    struct job_id id;
    uint64_t owner_key;
    bool held;
};

static VEC(struct waiting) waiting;

static bool is_running(const struct job_ad *job) {
    return job->status != STATUS_IDLE && job->status != STATUS_HELD;
}

static bool has_had_free_retry(const struct job_ad *job) {
    return job->owed && (job->status != STATUS_HELD || job->released || !job->retried);
}

bool restore_is_due(const struct resizer *resizer, const struct job_ad *job) {
    const struct schedd_settings *settings = &resizer->settings;
    if (!job_ad_is_queued(job))
        return false;
    if (resizer->paused && (!job->lowered || job->transformed))
        return false;
    /* With the transform back in force and the daemon gone, its expressions are needed. */
    if (job->transformed)
        return settings->installed || !settings->old_transform;
    if (job->overruled || has_had_free_retry(job))
        return true;
    bool learns = settings->installed && !job->opted_out && !resizer->paused;
    if (!job->lowered)
        return job->learned_bytes > 0 && !job->retries && !is_running(job) && settings->installed &&
               !settings->dry_run && (job->opted_out || settings->learn == LEARN_OFF);
    /* A run that has a slot of its owner's size gets that request, which sites' rules compare with.
     */
    if (is_running(job))
        return !settings->installed || job->allocated_bytes >= job->requested_bytes;
    return job->runs > 0 || !job->may_lower || !learns || settings->learn != LEARN_BOTH ||
           settings->learn_dry_run || !job->guarded ||
           job->checked_key != lowering_rules_key(settings, job);
}

void restore_notice(struct resizer *resizer, const struct job_ad *job) {
    struct waiting entry = {batch_id(job), job->owner_key, job->status == STATUS_HELD};
    if (!VEC_ADD(&waiting, entry))
        TEXT_COPY(resizer->problem, "out of memory");
}

struct restoration {
    struct resizer *resizer;
    const struct queued *record;
    const struct job_ad *job;
    const struct whole_ad *ad;
    double mib;
};

/* A lowered run that fell short counts as no retry. These attributes make sure that the job is
 * released, even if the daemon restarts first. */
static void print_debt(FILE *out, const struct job_ad *job) {
    if (job->lowered && retry_is_for_hold(job))
        fprintf(out, "SlotmemRetries=0\nSlotmemRetriedRun=%.0f\n", job->runs);
}

/* The job keeps this mark in the history, where it ends the lowering of its group. Its bad exit is
 * taken off the count by which max_retries goes. */
static struct formatted print_shortfall(FILE *out, const struct job_ad *job, double mib) {
    struct formatted said = text_formatted(
        "run %.0f was tried with %.0f MiB and %s, so the job asks for %.0f MiB again", job->runs,
        job->current_bytes / MIB, job->exits ? "failed" : "was held", mib);
    fprintf(out, "SlotmemFellShort=\"%s\"\n%s", said.text,
            job->exits ? "NumJobCompletions=0\n" : "");
    return said;
}

static struct formatted print_restoration(FILE *out, const struct restoration *work) {
    const struct job_ad *job = work->job;
    const struct job_table *table = &work->resizer->table;
    if (has_had_free_retry(job)) {
        fputs("SlotmemRetries=undefined\nSlotmemRetriedRun=undefined\n", out);
        return (struct formatted){""};
    }
    if (lowering_print_halt(out, job))
        return (struct formatted){""};
    fputs("SlotmemLearned=undefined\nSlotmemFirstRequest=undefined\n", out);
    lowering_print_removal(out, table, work->record);
    job_log_print_edit(out, table, work->record, job->fell_short);
    if (job->overruled) {
        fputs("SlotmemLearn=false\n", out);
        return text_formatted("the request was edited after learning had set it, and stays so");
    }
    fprintf(out, "RequestMemory=%.0f\n", work->mib);
    print_debt(out, job);
    /* With the daemon gone, nothing else would release a run that is still in its small slot. Its
     * start names the run, since NumShadowStarts also counts a reconnection. */
    if (is_running(job) && !(job->allocated_bytes >= job->requested_bytes) && job->started > 0)
        fprintf(out,
                "PeriodicRelease=(JobCurrentStartDate == %.0f && !member(HoldReasonCode, {1, 15, "
                "16}) && "
                "LastHoldReasonCode =!= HoldReasonCode) =?= true || (%s)\n",
                job->started, job_table_text(table, work->record, PeriodicRelease) ?: "false");
    return job->lowered && job->fell_short && !is_running(job)
               ? print_shortfall(out, job, work->mib)
               : text_formatted("restored to %.0f MiB", work->mib);
}

/* `mib` is what the transform's expression comes to now. */
static struct formatted print_conversion(FILE *out, const struct restoration *work,
                                         double first_mib) {
    const struct job_ad *job = work->job;
    const char *first = whole_ad_get(work->ad, "SlotmemFirstRequest") ?: "undefined";
    bool changed = work->mib != first_mib;
    bool as_submitted =
        !changed && !strcasestr(first, "Slotmem") && !work->resizer->settings.request_protected;
    fprintf(out, "RequestMemory=%s\n", as_submitted ? first : FORMAT("%.0f", work->mib));
    if (!changed)
        fputs("SlotmemFirstRequest=undefined\n", out);
    bool learned = changed && work->mib == job->learned_bytes / MIB;
    if (!learned && job->learned_why[0])
        fputs("SlotmemLearned=undefined\n", out);
    if (!learned || !job->lowered)
        lowering_print_removal(out, &work->resizer->table, work->record);
    for (size_t i = 0; i < COUNT_OF(OF_TRANSFORM); i++)
        if (whole_ad_get(work->ad, OF_TRANSFORM[i]))
            fprintf(out, "%s=undefined\n", OF_TRANSFORM[i]);
    if (strstr(whole_ad_get(work->ad, "SlotmemPeakUsage") ?: "", "SlotmemHeldUsed"))
        fputs("SlotmemPeakUsage=undefined\n", out);
    print_debt(out, job);
    /* The expression has already raised the request for the latest hold. */
    if (!job->lowered && changed && job->hold.cause == HOLD_OUTGREW) {
        fprintf(out, "SlotmemRetries=%.0f\n", job->lost_runs);
        if (job->status == STATUS_HELD && work->mib > job->hold.reached_mib)
            fprintf(out, "SlotmemRetriedRun=%.0f\n", job->runs);
    }
    return text_formatted("the job transform's expression is replaced by %s",
                          changed ? "its value" : "the owner's request");
}

static void add_edit(edit_list *edits, const struct restoration *work, double first_mib) {
    struct edit edit = {.action = work->job->transformed ? "convert" : "learn", .together = true};
    /* The shadow goes by its own copy of the ad. One whose slot is small must keep its safeguards.
     */
    if (work->job->lowered && is_running(work->job) &&
        work->job->allocated_bytes >= work->job->requested_bytes)
        edit.kind = EDIT_FORWARD;
    size_t length;
    FILE *out = open_memstream(&edit.text, &length);
    if (out) {
        edit.reason = strdup(work->job->transformed ? print_conversion(out, work, first_mib).text
                                                    : print_restoration(out, work).text);
        fclose(out);
    }
    edits_add(work->resizer, edits, work->record, edit);
}

static bool convert(struct resizer *resizer, struct batch *batch, edit_list *edits) {
    double first_mib[BATCH_JOBS] = {0};
    if (!batch_fetch(&resizer->condor, batch) ||
        !batch_evaluate(&resizer->condor, batch, "", "SlotmemFirstRequest"))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        first_mib[i] = batch->trials[i].result;
    if (!batch_evaluate(&resizer->condor, batch, "", "RequestMemory"))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        struct restoration work = {resizer, job_table_find(&resizer->table, batch_id(job)), job,
                                   batch_ad(batch, i), batch->trials[i].result};
        if (work.mib >= 1)
            add_edit(edits, &work, first_mib[i]);
    }
    return true;
}

/* An owner can write SlotmemFirstRequest. So any part of it above what the site has granted
 * must pass the site's limits. */
static bool restore(struct resizer *resizer, struct batch *batch, edit_list *edits) {
    static struct raise raises[BATCH_JOBS];
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        const struct queued *record = job_table_find(&resizer->table, batch_id(job));
        double first = job->requested_bytes / MIB;
        double sure = fmax(job->current_bytes / MIB, resizer_granted_mib(resizer, record));
        raises[i] = (struct raise){NULL, fmin(first, sure), first, "", 0};
    }
    if (!limits_fetch_and_apply(&resizer->condor, &resizer->settings, POOL_IGNORED, batch, raises))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        const struct queued *record = job_table_find(&resizer->table, batch_id(job));
        add_edit(edits, &(struct restoration){resizer, record, job, NULL, raises[i].mib}, NAN);
    }
    return true;
}

/* The list is taken from its end, so held jobs go first. */
static int compare_waiting(const void *a, const void *b) {
    const struct waiting *first = a;
    const struct waiting *second = b;
    int order = ORDER(first->held, second->held);
    order = order ? order : ORDER(first->owner_key, second->owner_key);
    return order ? order : job_id_compare(b, a);
}

bool restore_advance(struct resizer *resizer) {
    if (!waiting.count)
        return false;
    AUTO_FREE struct batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return !TEXT_COPY(resizer->problem, "out of memory");
    VEC_SORT(&waiting, compare_waiting);
    for (; waiting.count; waiting.count--) {
        struct job_id id = waiting.at[waiting.count - 1].id;
        const struct queued *record = job_table_find(&resizer->table, id);
        struct job_id last = batch_id(&batch->jobs[batch->count - (batch->count > 0)]);
        struct job_ad job;
        if (!record || !job_id_compare(&id, &last))
            continue;
        job_table_read(&resizer->table, record, &job);
        if (restore_is_due(resizer, &job) &&
            ((batch->count && job.transformed != batch->jobs[0].transformed) ||
             !batch_add(batch, &job)))
            break;
    }
    edit_list edits = {0};
    if (!(batch->jobs[0].transformed ? convert : restore)(resizer, batch, &edits))
        resizer_fail(resizer);
    batch_clear(batch);
    edits_apply(resizer, &edits, false);
    if (!waiting.count)
        VEC_FREE(&waiting);
    return waiting.count;
}
