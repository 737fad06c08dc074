#include "schedd/learning.h"

#include "base/system.h"
#include "schedd/batch.h"
#include "schedd/edits.h"
#include "schedd/evidence.h"
#include "schedd/held.h"
#include "schedd/job_log.h"
#include "schedd/limits.h"
#include "schedd/lowering.h"
#include "schedd/second_start.h"

/* Weighing takes longer the larger the groups are, and gets a twentieth of a core at most. Editing
 * keeps the schedd busy for half of its time at most. */
static const double REST_PER_WEIGHING = 20, REST_PER_EDITING = 1;

/* A sibling that was matched just before its edit gets its large slot within this time. */
static const double CLAIMING_SECONDS = 30;

/* Changed groups are noted in a bitmap, by a few bits of their key. A collision only costs a
 * needless look at another group. */
enum { GROUP_MARKS = 1 << 20 };

/* What some jobs of one group are to get. */
struct change {
    uint32_t group;
    double first_mib, mib, time;
    double run_seconds; /* The longest that a sibling has taken. */
    struct learned_size learned;
    VEC(struct job_id) jobs; /* It is taken from its end. */
};

static struct {
    uint8_t marks[GROUP_MARKS / CHAR_BIT];
    bool changed;
    double weigh_at, edit_at;
    VEC(struct change) changes;
} learning;

static uint32_t group_of(const struct sibling *job) {
    return (uint32_t)(job->step_key % GROUP_MARKS);
}

static bool has_news(uint32_t group) {
    return learning.marks[group / CHAR_BIT] >> group % CHAR_BIT & 1;
}

static uint32_t note_change(const struct sibling *job) {
    uint32_t group = group_of(job);
    learning.marks[group / CHAR_BIT] |= 1U << group % CHAR_BIT;
    learning.changed = true;
    return group;
}

void learning_notice(struct queued *record, const struct job_ad *job) {
    struct sibling sibling = evidence_sibling(job);
    record->group = note_change(&sibling);
}

void learning_notice_leaving(const struct job_ad *job) {
    if (!(job->ended > 0) || !job_ad_takes_slot(job))
        return;
    struct sibling sibling = evidence_sibling(job);
    evidence_add(sibling);
    note_change(&sibling);
}

/* A job that is held for memory gets its retry's size first, and one that has run lowered gets its
 * request back. */
static bool is_adjustable(const struct job_ad *job) {
    bool waits =
        job->status == STATUS_IDLE ||
        (job->status == STATUS_HELD && (job->hold.cause == HOLD_NOT_MEMORY || job->retried));
    return waits && !(job->lowered && (job->runs > 0 || !job->guarded)) && job->current_bytes > 0 &&
           job->requested_bytes > 0 && !job->overruled && !job->opted_out && !job->own_retries &&
           !job->routed && job_ad_takes_slot(job);
}

/* A retry's size that leads to the same slot stays, as the job's log has told its owner of it. */
static double size_for(const struct sibling *job, double learned_mib) {
    bool retried = job->least_mib > job->requested_mib;
    if (!job->may_lower)
        learned_mib = fmax(learned_mib, job->requested_mib);
    return retried && learned_mib <= sizing_slot_mib(job->least_mib)
               ? job->least_mib
               : fmax(learned_mib, job->least_mib);
}

struct gathering {
    struct resizer *resizer;
    struct siblings set;
    bool failed;
};

/* A job is lowered only if it can be given its request back. This much is known with no call. */
static bool can_be_restored(const struct resizer *resizer, const struct queued *record,
                            const struct job_ad *job) {
    const struct schedd_settings *settings = &resizer->settings;
    double most = fmax(resizer_granted_mib(resizer, record), settings->rules.max_request_mib);
    return !settings->request_protected && job->requested_bytes / MIB <= most &&
           lowering_is_possible(&resizer->table, record);
}

static struct sibling sibling_in_queue(const struct resizer *resizer, const struct queued *record,
                                       struct job_ad *job) {
    job_table_read(&resizer->table, record, job);
    if (held_is_blameless(record->id))
        job_ad_blame_node(job);
    struct sibling sibling = evidence_sibling(job);
    sibling.exempt = !is_adjustable(job);
    sibling.may_lower &= resizer->settings.learn == LEARN_BOTH && !sibling.exempt &&
                         can_be_restored(resizer, record, job);
    return sibling;
}

static void gather(struct queued *record, void *context) {
    struct gathering *in = context;
    struct job_ad job;
    if (has_news(record->group))
        in->failed |= !VEC_ADD(&in->set.jobs, sibling_in_queue(in->resizer, record, &job));
}

/* Jobs that have not ended come last. */
static int compare_ends(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    int order = ORDER(first->ended - 1, second->ended - 1);
    order = order ? order : ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

static bool waits(const struct sibling *job) {
    return !job->ended && !job->exempt;
}

/* Returns the longest run of the group. */
static double learn_from(struct sibling_group group, struct learner *learner) {
    double now = clock_wall(), longest = 0;
    *learner = (struct learner){.requested_mib = group.at->requested_mib};
    VEC_SORT(&group, compare_ends);
    VEC_EACH (job, &group) {
        learner_add(learner, job, job->ended ? job->ended : now);
        longest = fmax(longest, job->succeeded ? job->run_seconds : 0);
    }
    return longest;
}

static struct queued *record_of(struct resizer *resizer, const struct sibling *job) {
    return job_table_find(&resizer->table,
                          (struct job_id){(int32_t)job->cluster, (int32_t)job->proc});
}

/* Jobs that are lowered later take the time of the first, since the schedd would make an
 * autocluster for each time that it is given. */
static double time_of_lowering(struct resizer *resizer, struct sibling_group group) {
    const struct sibling *job =
        VEC_FIND(each, &group, !each->ended && each->learned_mib < each->requested_mib);
    const struct queued *record = job ? record_of(resizer, job) : NULL;
    return fmin(record ? lowering_time(&resizer->table, record) : NAN,
                floor(clock_wall()) + CLAIMING_SECONDS);
}

/* What an earlier attempt has shown that it needs, and it does not have yet. */
static double inherited_mib(const struct sibling *job) {
    return job->least_mib > fmaxf(job->current_mib, job->requested_mib) ? job->least_mib : 0;
}

/* The learner has one answer for the jobs that are alike in this. */
static int compare_cases(const struct sibling *first, const struct sibling *second) {
    return ORDER(first->submission_key, second->submission_key)
               ?: ORDER(first->input_class, second->input_class) ?: ORDER(inherited_mib(first), inherited_mib(second));
}

/* Waiting jobs come last, and within a case in the order of their ids. */
static int compare_turns(const void *a, const void *b) {
    return ORDER(waits(a), waits(b)) ?: compare_cases(a, b) ?: compare_ends(a, b);
}

/* The cases of a group that come to one size share a change, and so their calls to the schedd. */
static bool plan_case(struct resizer *resizer, struct sibling_group jobs, struct change wanted,
                      size_t first_of_group) {
    struct change *change = NULL;
    for (size_t i = first_of_group; i < learning.changes.count; i++)
        change = learning.changes.at[i].mib == wanted.mib ? &learning.changes.at[i] : change;
    for (const struct sibling *job = jobs.at + jobs.count; job-- > jobs.at;) {
        struct queued *record = record_of(resizer, job);
        double size = size_for(job, wanted.mib);
        if (record && size == job->current_mib)
            record->weighed_mib = 0;
        if (!record || size == job->current_mib || size == record->weighed_mib)
            continue;
        change = change ? change : VEC_ADD(&learning.changes, wanted);
        if (!change || !VEC_ADD(&change->jobs, record->id))
            return false;
    }
    return true;
}

/* The jobs that would start first are edited first. */
static int compare_last_first(const void *a, const void *b) {
    return job_id_compare(b, a);
}

static bool plan_group(struct resizer *resizer, struct sibling_group group) {
    static struct learner learner;
    if (!VEC_FIND(job, &group, waits(job)))
        return true;
    struct change change = {group_of(group.at), group.at->requested_mib,
                            .time = time_of_lowering(resizer, group),
                            .run_seconds = learn_from(group, &learner)};
    siblings_pass_on_stops(group);
    VEC_SORT(&group, compare_turns);
    struct sibling *end = group.at + group.count;
    bool whole = true;
    size_t first = learning.changes.count;
    for (struct sibling_group jobs = {VEC_FIND(job, &group, waits(job)) ?: end, 0};
         whole && (jobs.at += jobs.count) < end;) {
        for (jobs.count = 1;
             jobs.at + jobs.count < end && !compare_cases(jobs.at, jobs.at + jobs.count);)
            jobs.count++;
        change.learned = learner_size(&learner, jobs.at, resizer->settings.learn, clock_wall());
        if (inherited_mib(jobs.at) > change.learned.request_mib)
            change.learned = (struct learned_size){inherited_mib(jobs.at), 1, 1, NAN};
        change.mib = change.learned.request_mib;
        whole = plan_case(resizer, jobs, change, first);
    }
    for (size_t i = first; i < learning.changes.count; i++)
        VEC_SORT(&learning.changes.at[i].jobs, compare_last_first);
    return whole;
}

static bool keep_change(struct change *change, bool keep) {
    if (!keep)
        VEC_FREE(&change->jobs);
    return keep;
}

static void weigh(struct resizer *resizer) {
    struct gathering in = {.resizer = resizer};
    job_table_walk(&resizer->table, gather, &in);
    size_t count;
    const struct sibling *ended = evidence_jobs(&count);
    for (size_t i = 0; i < count; i++)
        in.failed |= has_news(group_of(&ended[i])) && !VEC_ADD(&in.set.jobs, ended[i]);
    VEC_KEEP(change, &learning.changes, keep_change(change, !has_news(change->group)));
    memset(learning.marks, 0, sizeof learning.marks);
    learning.changed = false;
    siblings_sort(&in.set);
    SIBLINGS_EACH (group, &in.set)
        in.failed = in.failed || !plan_group(resizer, group);
    if (in.failed)
        TEXT_COPY(resizer->problem, "out of memory");
    siblings_free(&in.set);
}

static struct formatted describe(const struct change *change, double mib) {
    const struct learned_size *learned = &change->learned;
    bool raised = mib > change->first_mib;
    return text_formatted(
        "%s from %.0f to %.0f MiB at %.0f, since %s", raised ? "raised" : "lowered",
        change->first_mib, mib, floor(clock_wall()),
        raised ? FORMAT("%u of %u siblings needed more", learned->short_siblings, learned->siblings)
               : FORMAT("%u siblings peaked at %.0f MiB", learned->siblings, learned->peak_mib));
}

static void add_edit(struct resizer *resizer, edit_list *edits, const struct queued *record,
                     const struct job_ad *job, const struct change *change, double mib,
                     const char *why) {
    struct edit edit = {.action = "learn", .together = true};
    size_t length;
    FILE *out = open_memstream(&edit.text, &length);
    /* restore.c takes the lowering off, and any raise follows from that. */
    bool halts = out && mib >= change->first_mib && lowering_print_halt(out, job);
    if (out && !halts) {
        fprintf(out, "RequestMemory=%.0f\n", mib);
        if (mib == change->first_mib)
            fputs("SlotmemFirstRequest=undefined\nSlotmemLearned=undefined\n", out);
        else
            fprintf(out, "SlotmemFirstRequest=%.0f\nSlotmemLearned=\"%s\"\n", change->first_mib,
                    why);
        if (mib < change->first_mib)
            lowering_print(out, resizer, record, job, change->time);
        else
            lowering_print_removal(out, &resizer->table, record);
        job_log_print_edit(out, &resizer->table, record,
                           mib != change->first_mib || job->fell_short);
    }
    if (out)
        fclose(out);
    if (!halts)
        edit.reason = strdup(mib == change->first_mib ? FORMAT("restored to %.0f MiB", mib) : why);
    edits_add(resizer, edits, record, edit);
}

/* Fills the batch with the next jobs that are still as they were when they were weighed. An owner
 * can write SlotmemFirstRequest, so that is a right only up to what the site has granted. */
static void fill(struct resizer *resizer, struct change *change, struct batch *batch,
                 struct raise *raises) {
    while (change->jobs.count && batch->count < BATCH_JOBS) {
        const struct queued *record =
            job_table_find(&resizer->table, change->jobs.at[--change->jobs.count]);
        struct job_ad job;
        if (!record)
            continue;
        struct sibling sibling = sibling_in_queue(resizer, record, &job);
        double mib = size_for(&sibling, change->mib);
        double own = fmax(sibling.current_mib, resizer_granted_mib(resizer, record));
        double sure = job.raised ? sibling.current_mib : fmin(change->first_mib, own);
        if (waits(&sibling) && sibling.requested_mib == change->first_mib &&
            mib != sibling.current_mib && (mib >= change->first_mib || sibling.may_lower) &&
            batch_add(batch, &job))
            raises[batch->count - 1] = (struct raise){NULL, fmin(sure, mib), mib, "", 0};
    }
}

/* A job that must not be lowered asks for what its owner did. */
static bool spare_those_at_risk(struct resizer *resizer, const struct change *change,
                                struct batch *batch, struct raise *raises) {
    static struct raise back[BATCH_JOBS];
    const char *why_not[BATCH_JOBS];
    struct lowered_run run = {change->mib, change->run_seconds, NAN};
    if (!batch_fetch(&resizer->condor, batch))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct queued *record = job_table_find(&resizer->table, batch_id(&batch->jobs[i]));
        double sure = fmax(change->mib, resizer_granted_mib(resizer, record));
        back[i] = (struct raise){batch_ad(batch, i), sure, change->first_mib, "", 0};
        run.submitted = fmin(run.submitted, batch->jobs[i].submitted);
    }
    if (!second_start_check(&resizer->condor, &resizer->settings, batch, run, why_not) ||
        !limits_apply(&resizer->condor, &resizer->settings, POOL_IGNORED, back, batch->count))
        return false;
    struct job_id ids[BATCH_JOBS];
    struct resizer_line line = {"learn", "refused", .reason = "its siblings have used less",
                                .ids = ids};
    for (size_t i = 0; i < batch->count; i++) {
        if (!why_not[i] && back[i].mib < change->first_mib)
            why_not[i] = "the site's limits would not let it have its request back";
        if (!why_not[i] || raises[i].mib >= change->first_mib)
            continue;
        raises[i].mib = change->first_mib;
        raises[i].present_mib = batch->jobs[i].current_bytes / MIB;
        ids[line.jobs] = batch_id(&batch->jobs[i]);
        if (!line.jobs++) {
            line.job = &batch->jobs[i];
            line.why = why_not[i];
        }
    }
    if (line.jobs)
        resizer_record(resizer, line);
    return true;
}

static bool edit_batch(struct resizer *resizer, struct change *change, struct batch *batch) {
    static struct raise raises[BATCH_JOBS];
    fill(resizer, change, batch, raises);
    for (size_t i = 0; i < batch->count; i++)
        job_table_find(&resizer->table, batch_id(&batch->jobs[i]))->weighed_mib =
            (float)raises[i].mib;
    enum pool_test test = change->mib > change->first_mib ? POOL_EVERY_SLOT : POOL_IGNORED;
    if (change->mib < change->first_mib && !spare_those_at_risk(resizer, change, batch, raises))
        return false;
    if (!limits_fetch_and_apply(&resizer->condor, &resizer->settings, test, batch, raises))
        return false;
    edit_list edits = {0};
    bool dry_run = resizer->settings.learn_dry_run;
    struct formatted why = {""};
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        struct queued *record = job_table_find(&resizer->table, batch_id(job));
        double mib = raises[i].mib;
        /* A raise within the slot that the job gets anyway gains nothing. */
        if (mib > change->first_mib && mib <= sizing_slot_mib(change->first_mib))
            mib = job->raised ? job->current_bytes / MIB : change->first_mib;
        if (!i || raises[i].mib != raises[i - 1].mib)
            why = describe(change, raises[i].mib);
        if (mib == job->current_bytes / MIB)
            continue;
        add_edit(resizer, &edits, record, job, change, mib, why.text);
        /* The edit can still be refused, so only what the ad shows afterwards counts as done. */
        record->weighed_mib = dry_run ? record->weighed_mib : 0;
    }
    edits_apply(resizer, &edits, dry_run);
    return true;
}

static void edit_next(struct resizer *resizer) {
    AUTO_FREE struct batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return (void)TEXT_COPY(resizer->problem, "out of memory");
    /* A small group does not wait behind a large one. */
    struct change *next = learning.changes.at;
    VEC_EACH (change, &learning.changes)
        next = change->jobs.count < next->jobs.count ? change : next;
    if (!edit_batch(resizer, next, batch))
        resizer_fail(resizer);
    batch_clear(batch);
    VEC_KEEP(change, &learning.changes, keep_change(change, change->jobs.count));
}

bool learning_advance(struct resizer *resizer, bool hurry) {
    if (!evidence_load(&resizer->condor, resizer->settings.history, resizer->problem))
        return true;
    double began = clock_uptime();
    if (learning.changed && (hurry || began >= learning.weigh_at)) {
        weigh(resizer);
        learning.weigh_at = clock_uptime() + REST_PER_WEIGHING * (clock_uptime() - began);
    }
    began = clock_uptime();
    if (learning.changes.count && (hurry || began >= learning.edit_at)) {
        edit_next(resizer);
        learning.edit_at = clock_uptime() + REST_PER_EDITING * (clock_uptime() - began);
    }
    return learning.changed || learning.changes.count;
}

void learning_stop(void) {
    VEC_KEEP(change, &learning.changes, keep_change(change, false));
    evidence_drop();
}
