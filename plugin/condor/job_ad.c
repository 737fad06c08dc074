#include "condor/job_ad.h"

#include "condor/ad_stream.h"

/* Every attribute that is read. Each has its number, or NaN, in `struct reading`. */
// clang-format off
#define ATTRIBUTES(X)                                                                              \
    X(ClusterId) X(ProcId) X(JobStatus) X(JobUniverse) X(TotalSubmitProcs) X(Owner) X(User) X(Cmd) \
    X(GlobalJobId) X(QDate) X(JobCurrentStartDate) X(JobStartDate) X(CompletionDate)               \
    X(EnteredCurrentStatus) X(LastRemoteWallClockTime) X(RemoteWallClockTime) X(NumJobStarts)      \
    X(ExitCode) X(ExitSignal) X(RequestMemory) X(SlotmemFirstRequest) X(MemoryProvisioned)         \
    X(SlotmemLearned) X(SlotmemLearn) X(TransformOnEvict) X(RetryRequestMemory)             \
    X(SlotmemPeakUsage) X(SlotmemPeakBoundUsage) X(MemoryUsage) X(ResidentSetSize)                 \
    X(ResidentSetSize_RAW) X(HoldReason) X(HoldReasonCode) X(HoldReasonSubCode) X(LastHoldReason)  \
    X(LastHoldReasonCode) X(LastHoldReasonSubCode) X(NumHoldsByReason)                          \
    X(SlotmemOvercountUsage) X(SlotmemStarvedUsage) X(SlotmemKilledUsage)                          \
    X(SlotmemMayLower) X(NumShadowStarts) X(JobMaterializeDigestFile) X(SlotmemPriorPeakUsage)
// clang-format on

#define AS_CONSTANT(name) name,
#define AS_ROW(name) {#name, sizeof #name - 1},
#define AS_LIST(name) "," #name

enum attribute { ATTRIBUTES(AS_CONSTANT) ATTRIBUTE_COUNT };

static const struct {
    const char *name;
    size_t length;
} NAMES[] = {ATTRIBUTES(AS_ROW)};

enum { HOLD_OUT_OF_RESOURCES = 34, SUBCODE_MEMORY = 102 };
enum { UNIVERSE_SCHEDULER = 7, UNIVERSE_GRID = 9, UNIVERSE_LOCAL = 12 };

struct reading {
    job_ad_visitor *visit;
    void *context;
    struct job_ad job;
    double number[ATTRIBUTE_COUNT];
    enum ad_kind kind[ATTRIBUTE_COUNT];
    double learned_for; /* The first request that SlotmemLearned names. */
};

static void begin_job(struct reading *in) {
    in->job = (struct job_ad){0};
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++) {
        in->number[i] = NAN;
        in->kind[i] = AD_UNDEFINED;
    }
}

/* The number that follows the words in the text, past any punctuation, or NaN. */
static double number_after(const char *text, const char *words) {
    const char *at = strstr(text, words);
    uint64_t number;
    if (at)
        at += strlen(words) + strspn(at + strlen(words), " =:");
    return at && text_digits(&at, &number) && number <= INT32_MAX ? (double)number : NAN;
}

static void take_text(struct reading *in, enum attribute attribute, const char *text) {
    struct job_ad *job = &in->job;
    if (attribute == User || (attribute == Owner && in->kind[User] != AD_STRING))
        job->owner_key = text_hash(text, strlen(text));
    if (attribute == Owner || (attribute == User && in->kind[Owner] != AD_STRING)) {
        TEXT_LABEL(job->owner, text);
        if (attribute == User)
            job->owner[strcspn(job->owner, "@")] = '\0';
    } else if (attribute == Cmd) {
        job->cmd_key = text_hash(text, strlen(text));
        TEXT_LABEL(job->program, basename(text));
    } else if (attribute == GlobalJobId) {
        job->schedd_key = text_hash(text, strcspn(text, "#"));
    } else if (attribute == SlotmemLearned) {
        text_line(job->learned_why, sizeof job->learned_why, text);
        in->learned_for = number_after(text, " from ");
        in->number[attribute] = number_after(text, " to ");
    } else if (attribute == TransformOnEvict) {
        job->own_retries = strcasestr(text, "RequestMemory");
    } else if (attribute == HoldReason ||
               (attribute == LastHoldReason && in->kind[HoldReason] != AD_STRING)) {
        text_line(job->hold_reason, sizeof job->hold_reason, text);
    }
}

static void take_attribute(void *context, const char *name, const struct ad_value *value) {
    struct reading *in = context;
    size_t length = strlen(name);
    enum attribute found = 0;
    while (found < ATTRIBUTE_COUNT &&
           (NAMES[found].length != length || ((NAMES[found].name[0] ^ name[0]) & ~' ') ||
            strcasecmp(NAMES[found].name, name) != 0))
        found++;
    if (found == ATTRIBUTE_COUNT)
        return;
    in->kind[found] = value->kind;
    bool counts = value->kind == AD_NUMBER || found == SlotmemLearn || found == SlotmemMayLower;
    in->number[found] = counts && value->number >= 0 && value->number <= 1e12 ? value->number : NAN;
    if (value->kind == AD_STRING)
        take_text(in, found, value->text);
    else if (found == RequestMemory)
        in->job.resizable = strstr(value->text, "SlotmemWanted");
    else if (found == SlotmemFirstRequest) /* The schedd's config compares it as text. */
        in->job.learnable = !value->text[strspn(value->text, "0123456789")];
    else if (found == NumHoldsByReason)
        in->number[found] = fmax(number_after(value->text, "JobOutOfResources"), 0) +
                            fmax(number_after(value->text, "StartdHeldJob"), 0);
}

static double either(double first, double second) {
    return isnan(first) ? second : first;
}

/* HTCondor writes 0 for a time or a size that it does not have. */
static double positive(double number) {
    return number > 0 ? number : NAN;
}

static void settle_times(struct job_ad *job, const double *number) {
    bool left = !(job->status == STATUS_IDLE || job->status == STATUS_RUNNING ||
                  job->status >= STATUS_HELD);
    job->submitted = positive(number[QDate]);
    job->started = either(positive(number[JobCurrentStartDate]), positive(number[JobStartDate]));
    job->ended =
        left ? either(positive(number[CompletionDate]), positive(number[EnteredCurrentStatus]))
             : NAN;
    double until_end = job->ended >= job->started ? job->ended - job->started : NAN;
    double total = positive(number[RemoteWallClockTime]);
    job->run_seconds = either(number[LastRemoteWallClockTime], fmin(until_end, total));
}

static void settle_sizes(struct job_ad *job, const struct reading *in) {
    const double *number = in->number;
    enum attribute request = job->resizable ? SlotmemFirstRequest : RequestMemory;
    job->requested_bytes = number[request] >= 1 ? number[request] * MIB : NAN;
    job->own_expression = in->kind[request] == AD_EXPRESSION;
    job->own_retries |= in->kind[RetryRequestMemory] != AD_UNDEFINED;
    job->opted_out = in->kind[SlotmemLearn] != AD_UNDEFINED &&
                     (in->kind[SlotmemLearn] != AD_BOOLEAN || !number[SlotmemLearn]);
    job->allocated_bytes = positive(number[MemoryProvisioned]) * MIB;
    job->learnable &= job->resizable && in->kind[SlotmemMayLower] == AD_BOOLEAN;
    job->may_lower = number[SlotmemMayLower] != 0;
    bool applies = job->learnable && !job->opted_out && in->learned_for == number[request];
    job->learned_bytes = applies ? positive(number[SlotmemLearned]) * MIB : NAN;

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

static void settle_hold(struct job_ad *job, const struct reading *in) {
    const char *reason = job->hold_reason;
    bool held = in->kind[HoldReason] == AD_STRING;
    job->hold_code = in->number[held ? HoldReasonCode : LastHoldReasonCode];
    job->hold_subcode = in->number[held ? HoldReasonSubCode : LastHoldReasonSubCode];
    double used = number_after(reason, "slotmem: the job used ");
    double slot = number_after(reason, "was allocated ");
    bool killed = job->hold_code == HOLD_OUT_OF_RESOURCES && strstr(reason, "memory");
    bool for_memory = killed || !isnan(used) || job->hold_subcode == SUBCODE_MEMORY;
    if (killed) {
        used = number_after(reason, " usage");
        slot = number_after(reason, "memory limit of ");
    }
    /* If the node ran out and the job still had room in its slot, it has outgrown nothing. */
    bool bystander = killed && strstr(reason, "Peak usage") && used > 0 && used < slot - 2 &&
                     in->number[NumHoldsByReason] == 1;
    double named = fmax(used, slot) * MIB;
    job->outgrown_bytes =
        for_memory && !bystander ? either(named, held ? job->allocated_bytes : NAN) : NAN;
    job->lost_runs = for_memory ? fmax(in->number[NumHoldsByReason], 1) : 0;
}

static const char *end_job(void *context) {
    struct reading *in = context;
    struct job_ad *job = &in->job;
    const double *number = in->number;
    job->cluster = floor(number[ClusterId]);
    job->proc = floor(number[ProcId]);
    if (!(job->cluster <= INT32_MAX && job->proc <= INT32_MAX))
        return "an ad that ends here has no ClusterId and ProcId, so it is no job, or not all of "
               "one";
    job->status = number[JobStatus];
    job->universe = number[JobUniverse];
    job->cluster_jobs = number[TotalSubmitProcs];
    job->late = in->kind[JobMaterializeDigestFile] == AD_STRING;
    job->has_run = number[NumShadowStarts] > 0;
    job->starts = number[NumJobStarts];
    job->exit_code = number[ExitCode];
    job->exit_signal = number[ExitSignal];
    settle_times(job, number);
    settle_sizes(job, in);
    settle_hold(job, in);
    bool taken = in->visit(job, in->context);
    begin_job(in);
    return taken ? NULL : "out of memory";
}

bool job_ad_takes_slot(const struct job_ad *job) {
    return job->universe != UNIVERSE_SCHEDULER && job->universe != UNIVERSE_GRID &&
           job->universe != UNIVERSE_LOCAL;
}

bool job_ads_read(FILE *file, job_ad_visitor *visit, void *context, char problem[PROBLEM_SIZE]) {
    struct reading in = {.visit = visit, .context = context};
    begin_job(&in);
    return ad_stream_read(file, &(struct ad_visitor){take_attribute, end_job, &in}, problem,
                          PROBLEM_SIZE);
}

struct query {
    job_ad_visitor *visit;
    void *context;
    char problem[PROBLEM_SIZE];
};

static void read_answer(FILE *output, void *context) {
    struct query *query = context;
    job_ads_read(output, query->visit, query->context, query->problem);
}

bool job_ads_query(struct condor *condor, const char *const *words, job_ad_visitor *visit,
                   void *context) {
    const char *line[CONDOR_MAX_WORDS] = {words[0], "-json", "-attributes",
                                          &ATTRIBUTES(AS_LIST)[1]};
    for (size_t count = 4; *++words && count < COUNT_OF(line) - 1; count++)
        line[count] = *words;
    struct query query = {visit, context, ""};
    bool ran = condor_stream(condor, line, read_answer, &query);
    if (ran && query.problem[0])
        TEXT_FORMAT(condor->problem, "%s: %s", line[0], query.problem);
    return ran && !query.problem[0];
}
