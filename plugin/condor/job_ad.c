#include "condor/job_ad.h"

#include "condor/request_value.h"

#include <ctype.h>

enum { UNIVERSE_SCHEDULER = 7, UNIVERSE_GRID = 9, UNIVERSE_PARALLEL = 11, UNIVERSE_LOCAL = 12 };

/* Each attribute has its number here, or NaN. */
struct reading {
    job_ad_visitor *visit;
    void *context;
    struct job_ad job;
    double number[JOB_ATTRIBUTE_COUNT];
    enum ad_kind kind[JOB_ATTRIBUTE_COUNT];
    double learned_for;  /* The first request that SlotmemLearned names. */
    double released_run; /* The run that the latest release's reason names. */
    bool released_for_node;
    unsigned guards; /* How many of its expressions end with UNLESS_IT_MUST_WAIT. */
    struct work_reading work;
    int damaged;   /* The records so far that had no id. */
    bool exported; /* It may have come through a database or a script, and not from HTCondor. */
    char request[AD_TEXT_SIZE], first_request[AD_TEXT_SIZE]; /* Valid if they are expressions. */
};

static void begin_job(struct reading *in) {
    in->job = (struct job_ad){0};
    in->work = (struct work_reading){0};
    in->guards = 0;
    in->learned_for = in->released_run = NAN;
    in->released_for_node = false;
    for (size_t i = 0; i < JOB_ATTRIBUTE_COUNT; i++) {
        in->number[i] = NAN;
        in->kind[i] = AD_UNDEFINED;
    }
}

static void take_text(struct reading *in, enum job_attribute attribute, const char *text) {
    struct job_ad *job = &in->job;
    if (attribute == User || (attribute == Owner && in->kind[User] != AD_STRING))
        job->owner_key = text_hash(text, strlen(text));
    if (attribute == Owner || (attribute == User && in->kind[Owner] != AD_STRING)) {
        TEXT_LABEL(job->owner, text);
        if (attribute == User)
            job->owner[strcspn(job->owner, "@")] = '\0';
    } else if (attribute == GlobalJobId) {
        job->schedd_key = text_hash(text, strcspn(text, "#"));
    } else if (attribute == LastRemoteHost) {
        TEXT_LABEL(job->last_slot, text);
    } else if (attribute == Managed) {
        job->routed = text_equal(text, "External");
    } else if (attribute == SlotmemLearned) {
        text_line(job->learned_why, sizeof job->learned_why, text);
        in->learned_for = text_number_after(text, " from ");
        in->number[attribute] = text_number_after(text, " to ");
    } else if (attribute == TransformOnEvict) {
        job->own_retries = strcasestr(text, "RequestMemory");
    } else if (attribute == HoldReason ||
               (attribute == LastHoldReason && in->kind[HoldReason] != AD_STRING)) {
        text_line(job->hold_reason, sizeof job->hold_reason, text);
    } else if (attribute == ReleaseReason ||
               (attribute == LastReleaseReason && in->kind[ReleaseReason] != AD_STRING)) {
        in->released_run = text_number_after(text, RELEASED_RUN);
        in->released_for_node = strstr(text, RELEASED_FOR_NODE);
    }
}

static void take_rule(struct reading *in, enum job_attribute attribute, const char *text) {
    size_t length = strlen(text), term = strlen("!SlotmemMustWait");
    if (attribute == PeriodicHold || attribute == PeriodicRelease || attribute == PeriodicRemove)
        in->job.rules_key += (uint32_t)text_hash(text, length) + attribute;
    else if (attribute == Requirements || attribute == OnExitRemove)
        in->guards += length > term && text_equal(text + length - term, "!SlotmemMustWait");
}

static double number_of(enum job_attribute attribute, const struct ad_value *value) {
    if (attribute == QDate || attribute == JobStartDate || attribute == JobCurrentStartDate ||
        attribute == CompletionDate || attribute == EnteredCurrentStatus)
        return ad_value_date(value);
    return attribute == SlotmemLearn || attribute == InteractiveJob ? value->number
                                                                    : ad_value_amount(value);
}

static void take_value(struct reading *in, enum job_attribute attribute,
                       const struct ad_value *value) {
    in->kind[attribute] = value->kind;
    in->number[attribute] = number_of(attribute, value);
    work_take(&in->work, attribute, value);
    if (value->kind == AD_STRING)
        take_text(in, attribute, value->text);
    if (value->kind != AD_EXPRESSION)
        return;
    if (attribute == RequestMemory) {
        in->job.transformed = strstr(value->text, "SlotmemWanted");
    } else if (attribute == NumHoldsByReason) {
        in->job.kills = fmax(text_number_after(value->text, "JobOutOfResources"), 0);
        in->number[attribute] =
            in->job.kills + fmax(text_number_after(value->text, "StartdHeldJob"), 0);
    } else {
        take_rule(in, attribute, value->text);
    }
}

static void take_attribute(void *context, const char *name, const struct ad_value *value) {
    struct reading *in = context;
    enum job_attribute found = job_attribute_find(name);
    if (found == JOB_ATTRIBUTE_COUNT)
        return;
    take_value(in, found, value);
    bool is_request = found == RequestMemory || found == SlotmemFirstRequest;
    bool is_name = clue_is_in(found) || found == Owner || found == User || found == SlotmemGroup ||
                   found == JobBatchId;
    /* An export can have a number or an expression in quotes, but a name may be all digits too. */
    if (in->exported && !is_name && value->kind == AD_STRING &&
        (is_request || isdigit((unsigned char)value->text[0]))) {
        char room[AD_TEXT_SIZE];
        struct ad_value bare = ad_value_parse(value->text, room);
        if (is_request || bare.kind == AD_NUMBER)
            take_value(in, found, &bare);
    }
    if (is_request && in->kind[found] == AD_EXPRESSION)
        text_format(found == RequestMemory ? in->request : in->first_request, AD_TEXT_SIZE, "%s",
                    value->text);
}

static double either(double first, double second) {
    return isnan(first) ? second : first;
}

/* HTCondor writes 0 for a time or a size that it does not have. */
static double positive(double number) {
    return number > 0 ? number : NAN;
}

static void settle_times(struct job_ad *job, const double *number) {
    bool left = !job_ad_is_queued(job);
    job->status_since = positive(number[EnteredCurrentStatus]);
    job->submitted = positive(number[QDate]);
    job->started = either(positive(number[JobCurrentStartDate]), positive(number[JobStartDate]));
    job->ended = left ? either(positive(number[CompletionDate]), job->status_since) : NAN;
    double until_end = job->ended >= job->started ? job->ended - job->started : NAN;
    double total = positive(number[RemoteWallClockTime]);
    job->run_seconds = either(number[LastRemoteWallClockTime], fmin(until_end, total));
    job->earlier_seconds = at_least_zero(total - job->run_seconds);
    job->first_started =
        either(positive(number[JobStartDate]), job->started - fmax(job->earlier_seconds, 0));
}

static double request_bytes(double mib) {
    return mib >= 1 ? mib * MIB : NAN;
}

static void settle_request(struct job_ad *job, const struct reading *in) {
    const double *number = in->number;
    double learned = positive(number[SlotmemLearned]);
    job->opted_out = in->kind[SlotmemLearn] != AD_UNDEFINED &&
                     (in->kind[SlotmemLearn] != AD_BOOLEAN || !number[SlotmemLearn]);
    bool applies = in->learned_for == number[SlotmemFirstRequest] &&
                   (job->transformed ? !job->opted_out : learned == number[RequestMemory]);
    job->overruled = in->kind[SlotmemLearned] == AD_STRING && !applies && !job->transformed;
    job->resized = in->kind[SlotmemFirstRequest] != AD_UNDEFINED && !job->overruled;
    enum job_attribute first = job->resized ? SlotmemFirstRequest : RequestMemory;
    job->requested_bytes = request_bytes(number[first]);
    job->valued_bytes = job->requested_bytes;
    job->request_source = isnan(job->requested_bytes) ? REQUEST_UNKNOWN : REQUEST_NUMBER;
    job->current_bytes = request_bytes(number[RequestMemory]);
    job->learned_bytes = applies ? learned * MIB : NAN;
    /* The transform's expression lowers only a first run. */
    job->lowered =
        job->learned_bytes < job->requested_bytes && !(job->transformed && job->runs > 1);
    job->own_expression = in->kind[first] == AD_EXPRESSION;
    job->own_retries |= in->kind[RetryRequestMemory] != AD_UNDEFINED;
    job->may_lower = job->universe != UNIVERSE_PARALLEL && !(number[InteractiveJob] > 0) &&
                     in->kind[DeferralTime] == AD_UNDEFINED && !job->work.first_exit_counts;
    job->guarded = in->guards == 2 && in->kind[SlotmemMustWait] == AD_EXPRESSION;
    job->checked_key = number[SlotmemRulesChecked];
    job->allocated_bytes = positive(number[MemoryProvisioned]) * MIB;
}

static void settle_use(struct job_ad *job, const double *number) {
    /* MemoryUsage is mostly an expression over ResidentSetSize, which the schedd rounds up. */
    double resident = ceil(either(number[ResidentSetSize_RAW], number[ResidentSetSize]) / KIB);
    double peak = positive(number[SlotmemPeakUsage]);
    job->measured = !isnan(peak);
    job->peak_bytes = either(peak, positive(either(number[MemoryUsage], resident))) * MIB;
    /* HTCondor may have seen a rise that came after slotmem's last sample. */
    double missed = resident - fmax(number[SlotmemOvercountUsage], 0);
    /* A job that was rising at its last sample may have risen as much again before it ended. One
     * that has just loaded its data looks the same, so no more than half its peak is allowed. */
    double rise = at_least_zero(peak - number[SlotmemPriorPeakUsage]);
    if (job->status == STATUS_COMPLETED && rise > 0)
        missed = fmax(missed, peak + floor(fmin(rise, peak / 2)));
    if (job->status == STATUS_COMPLETED && number[SlotmemPriorPeakUsage] == 0)
        missed = fmax(missed, number[MemoryProvisioned]);
    double too_small = fmax(number[SlotmemStarvedUsage], number[SlotmemKilledUsage]);
    double bound = fmax(fmax(peak, number[SlotmemPeakBoundUsage]), fmax(missed, too_small));
    job->bound_bytes = job->measured ? bound * MIB : NAN;
    double slot = fmax(number[MemoryProvisioned], 0);
    job->starved = number[SlotmemStarvedUsage] >= slot;
    job->killed = number[SlotmemKilledUsage] >= slot;
}

/* The ad says what the run asked for only until slotmem has set the next request. */
static double request_of_held_run(const struct job_ad *job, bool held) {
    if (job->lowered)
        return job->learned_bytes / MIB;
    if (job->retried)
        return 0;
    return (held && !job->transformed ? job->current_bytes : job->requested_bytes) / MIB;
}

static void settle_hold(struct job_ad *job, const struct reading *in) {
    const double *number = in->number;
    bool held = in->kind[HoldReason] == AD_STRING;
    job->hold_code = number[held ? HoldReasonCode : LastHoldReasonCode];
    job->hold_subcode = number[held ? HoldReasonSubCode : LastHoldReasonSubCode];
    job->holds = number[NumHolds];
    job->retries = fmax(number[SlotmemRetries], 0);
    job->raised = job->retries || (job->resized && isnan(job->learned_bytes));
    job->retried = number[SlotmemRetriedRun] == job->runs;
    job->owed = number[SlotmemRetries] == 0;
    job->released = in->released_run == job->runs;
    /* Once the job has started again, its slot and its use are no longer those of the held run. */
    bool latest = held || job->released;
    double usage = either(number[MemoryUsage], ceil(number[ResidentSetSize] / KIB));
    double raw = either(number[MemoryUsage], ceil(number[ResidentSetSize_RAW] / KIB));
    job->hold = hold_meaning(
        &(struct hold_facts){.code = job->hold_code,
                             .subcode = job->hold_subcode,
                             .reason = job->hold_reason,
                             .request_mib = request_of_held_run(job, held),
                             .slot_mib = latest ? job->allocated_bytes / MIB : NAN,
                             .memory_usage_mib = latest ? usage : NAN,
                             .resident_mib = latest ? raw : NAN,
                             .peak_mib = latest ? job->peak_bytes / MIB : NAN,
                             .kills = job->kills,
                             .lender_limit_mib = job->measured ? number[SlotmemBrakedUsage] : NAN,
                             .lowered = job->lowered || (job->retried && job->owed),
                             .node_ran_out = in->released_for_node && (!held || job->released)});
    /* HTCondor counts one periodic hold up to three times, but no run is lost twice. */
    job->lost_runs = job->retries;
    if (job->hold.cause != HOLD_NOT_MEMORY)
        job->lost_runs = fmax(fmax(1, job->retries + (held && !job->retried && !job->released)),
                              fmin(fmax(number[NumHoldsByReason], 0), number[NumShadowStarts]));
}

static bool is_by_rule(double hold_code) {
    enum { USER_REQUEST = 1, SUBMITTED_ON_HOLD = 15, SPOOLING_INPUT = 16 };
    return hold_code > USER_REQUEST && hold_code != SUBMITTED_ON_HOLD &&
           hold_code != SPOOLING_INPUT;
}

/* A job that is sent back to the queue keeps no exit code there, but only the count of its exits.
 */
static bool lowered_run_went_badly(const struct job_ad *job) {
    bool exited_badly = job_ad_is_queued(job)
                            ? job->exits > 0 && job->status == STATUS_IDLE
                            : job->status != STATUS_REMOVED && !job_ad_succeeded(job);
    return job->lowered && job->runs > 0 && !(job->allocated_bytes >= job->requested_bytes) &&
           (exited_badly || is_by_rule(job->hold_code) || job->killed || job->starved);
}

static void settle_job(struct reading *in) {
    struct job_ad *job = &in->job;
    const double *number = in->number;
    job->cluster = floor(number[ClusterId]);
    job->proc = floor(number[ProcId]);
    job->status = number[JobStatus];
    job->universe = number[JobUniverse];
    job->cluster_jobs = number[TotalSubmitProcs];
    job->runs = fmax(floor(number[NumShadowStarts]), 0);
    job->has_shadow = in->kind[RemoteHost] == AD_STRING;
    job->starts = number[NumJobStarts];
    job->exit_code = number[ExitCode];
    job->exit_signal = number[ExitSignal];
    job->exits = fmax(number[NumJobCompletions], 0);
    job->has_success_code = in->kind[JobSuccessExitCode] != AD_UNDEFINED;
    job->success_code = fmax(number[JobSuccessExitCode], 0);
    job->work = work_settle(&in->work);
    job->cores = positive(number[RequestCpus]);
    job->input_bytes = number[TransferInputSizeMB] * MIB;
    settle_times(job, number);
    settle_request(job, in);
    settle_use(job, number);
    settle_hold(job, in);
    job->fell_short = in->kind[SlotmemFellShort] == AD_STRING || lowered_run_went_badly(job);
}

/* A text that fills its buffer may have been cut. The 1 MiB that HTCondor's old default comes to
 * stands for no request at all. */
static void estimate_request(struct job_ad *job, const struct reading *in) {
    const char *text = job->resized ? in->first_request : in->request;
    bool whole = job->own_expression && strlen(text) < AD_TEXT_SIZE - sizeof "/Expr()/";
    double mib = whole ? request_value_mib(text, job->cores) : NAN;
    job->valued_bytes = request_bytes(mib > 1 ? mib : job->allocated_bytes / MIB);
    if (!isnan(job->valued_bytes))
        job->request_source = mib > 1 ? REQUEST_EVALUATED : REQUEST_SLOT;
}

static bool has_id(const struct reading *in) {
    return in->number[ClusterId] <= INT32_MAX && in->number[ProcId] <= INT32_MAX;
}

static const char *end_job(void *context) {
    struct reading *in = context;
    if (!has_id(in))
        return "an ad that ends here has no ClusterId and ProcId, so it is no job, or not all of "
               "one";
    settle_job(in);
    if (in->job.request_source == REQUEST_UNKNOWN)
        estimate_request(&in->job, in);
    bool taken = in->visit(&in->job, in->context);
    begin_job(in);
    return taken ? NULL : "out of memory";
}

void job_ad_decode(job_ad_source *source, const void *context, struct job_ad *out) {
    struct reading in;
    char room[AD_TEXT_SIZE];
    begin_job(&in);
    for (enum job_attribute attribute = 0; attribute < JOB_ATTRIBUTE_COUNT; attribute++) {
        struct ad_value value = source(attribute, room, context);
        take_value(&in, attribute, &value);
    }
    settle_job(&in);
    *out = in.job;
}

struct job_ad job_ad_valued(const struct job_ad *job) {
    struct job_ad valued = *job;
    valued.requested_bytes = job->valued_bytes;
    /* An export drops a request that it cannot evaluate. */
    valued.own_expression |= job->request_source == REQUEST_SLOT;
    double below = job->hold.if_request_below_mib * MIB;
    if (below > 0 && job->valued_bytes >= below) {
        valued.hold = (struct hold){HOLD_NOT_MEMORY, job->hold.holder, NAN, NAN, 0};
        valued.lost_runs = job->retries;
    }
    return valued;
}

void job_ad_blame_node(struct job_ad *job) {
    job->hold = hold_meaning(&(struct hold_facts){job->hold_code, job->hold_subcode,
                                                  job->hold_reason, .node_ran_out = true});
}

void job_ad_take_peak(struct job_ad *job, double mib) {
    job->peak_bytes = fmax(job->peak_bytes, mib * MIB);
    job->hold.reached_mib = fmax(job->hold.reached_mib, mib);
    job->hold.used_mib = fmax(job->hold.used_mib, mib);
}

bool job_ad_succeeded(const struct job_ad *job) {
    return job->ended > 0 && job->status != STATUS_REMOVED &&
           (isnan(job->exit_code) ? isnan(job->exit_signal) : job->exit_code == job->success_code);
}

bool job_ad_is_held_by_rule(const struct job_ad *job) {
    return job->status == STATUS_HELD && is_by_rule(job->hold_code);
}

bool job_ad_is_queued(const struct job_ad *job) {
    return job->status == STATUS_IDLE || job->status == STATUS_RUNNING ||
           job->status >= STATUS_HELD;
}

bool job_ad_takes_slot(const struct job_ad *job) {
    return job->universe != UNIVERSE_SCHEDULER && job->universe != UNIVERSE_GRID &&
           job->universe != UNIVERSE_LOCAL;
}

static bool read_ads(FILE *file, struct reading *in, char problem[PROBLEM_SIZE]) {
    begin_job(in);
    return ad_stream_read(file, &(struct ad_visitor){take_attribute, end_job, in}, problem,
                          PROBLEM_SIZE);
}

bool job_ads_read(FILE *file, job_ad_visitor *visit, void *context, char problem[PROBLEM_SIZE]) {
    return read_ads(file, &(struct reading){visit, context, .exported = true}, problem);
}

static const char *end_record(void *context) {
    struct reading *in = context;
    if (has_id(in))
        return end_job(in);
    in->damaged += in->damaged < INT_MAX;
    begin_job(in);
    return NULL;
}

int job_ads_read_history(FILE *file, job_ad_visitor *visit, void *context) {
    struct reading in = {.visit = visit, .context = context};
    begin_job(&in);
    off_t taken =
        ad_stream_read_history(file, &(struct ad_visitor){take_attribute, end_record, &in});
    return taken < 0 ? (int)taken : in.damaged;
}

struct query {
    job_ad_visitor *visit;
    void *context;
    char problem[PROBLEM_SIZE];
};

static void read_answer(FILE *output, void *context) {
    struct query *query = context;
    read_ads(output, &(struct reading){.visit = query->visit, .context = query->context},
             query->problem);
}

bool job_ads_query(struct condor *condor, const char *const *words, job_ad_visitor *visit,
                   void *context) {
    const char *line[CONDOR_MAX_WORDS] = {words[0], "-json", "-attributes", JOB_ATTRIBUTE_LIST};
    for (size_t count = 4; *++words && count < COUNT_OF(line) - 1; count++)
        line[count] = *words;
    struct query query = {visit, context, ""};
    bool ran = condor_stream(condor, line, read_answer, &query);
    if (ran && query.problem[0])
        TEXT_FORMAT(condor->problem, "%s: %s", line[0], query.problem);
    return ran && !query.problem[0];
}
