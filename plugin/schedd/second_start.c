#include "schedd/second_start.h"

#include "base/system.h"
#include "condor/expression.h"
#include "schedd/pool.h"

/* What the rules say in one state. A bit follows for each term of the Requirements that is false,
 * since a job that waits for something else would hide that term. */
enum { REMOVED = 1, HELD = 2, RELEASED = 4, HELD_ON_EXIT = 8, REQUEUED = 16, BROKEN = 32 };
enum { FIRST_TERM_BIT = 6, MAX_TERMS = 24, TERMS = ((1 << MAX_TERMS) - 1) << FIRST_TERM_BIT };
enum { ON_EXIT = HELD_ON_EXIT | REQUEUED };

/* A job may wait this long for the daemon. */
static const double WAIT_SECONDS = 600;

#define IDLE "JobStatus = 1\n"
#define RUNNING "JobStatus = 2\n"
#define HOLD(code, subcode)                                                                        \
    "JobStatus = 5\nNumHolds = 1\nHoldReasonCode = " #code "\nHoldReasonSubCode = " #subcode       \
    "\nHoldReason = \"Job has gone over its memory limit\"\n"
#define THRICE "NumHolds = 3\n" /* HTCondor may count one periodic hold so often. */
#define RELEASE "NumHolds = 1\nLastHoldReasonCode = 34\nLastHoldReasonSubCode = 102\n"
#define EXIT(code)                                                                                 \
    "JobStatus = 2\nNumJobCompletions = 1\nExitBySignal = false\nExitCode = " code "\n"
#define SUCCESS EXIT("JobSuccessExitCode ?: 0")
#define FAILURE EXIT("(JobSuccessExitCode ?: 0) + 1")

/* The first states are those of a job that is not lowered, which the others are compared with. */
enum { AS_SUBMITTED, SUCCEEDS, FAILS, IS_KILLED, WAITS_AGAIN };

static const struct state {
    const char *lines;
    int starts;
    bool lowered;
    unsigned never; /* None of these may be so. */
    unsigned same;  /* These must be as in the state `as`. */
    int as;
    const char *otherwise;
} STATES[] = {
    [AS_SUBMITTED] = {IDLE, 0},
    [SUCCEEDS] = {SUCCESS, 1, .never = ON_EXIT,
                  .otherwise = "it stays in the queue when it succeeds"},
    [FAILS] = {FAILURE, 1, .never = BROKEN, .otherwise = "its on_exit_remove cannot be evaluated"},
    [IS_KILLED] = {HOLD(34, 102), 1},
    [WAITS_AGAIN] = {IDLE RELEASE, 1, false, REMOVED | HELD, TERMS, AS_SUBMITTED,
                     "it could not start twice"},
    {RUNNING RELEASE, 2, false, REMOVED | HELD, 0, 0, "it would be stopped in a second run"},
    {SUCCESS, 2, false, ON_EXIT, 0, 0, "it would end otherwise in a second run"},
    {FAILURE, 2, false, 0, ON_EXIT, FAILS, "it would lose a retry of its own"},
    {HOLD(34, 102) "NumHolds = 2\n", 2, false, 0, RELEASED | REMOVED, IS_KILLED,
     "it would lose a retry of its own"},
    {IDLE, 0, true, REMOVED | HELD, TERMS, AS_SUBMITTED, "it could not start in a smaller slot"},
    {RUNNING, 1, true, REMOVED, 0, 0, "it would be removed if it passed a smaller request"},
    {FAILURE, 1, true, REMOVED, 0, 0, "it would be removed if it failed"},
    {IDLE "NumJobCompletions = 1\n", 1, true, REMOVED, 0, 0, "it would be removed if it failed"},
    {HOLD(34, 102), 1, true, REMOVED, 0, 0, "it would be removed if it were held"},
    {HOLD(21, 102), 1, true, REMOVED, 0, 0, "it would be removed if it were held"},
    {HOLD(26, 0) THRICE, 1, true, REMOVED, 0, 0, "it would be removed if it were held"},
    {HOLD(12, 2), 1, true, REMOVED, 0, 0, "it would be removed if it were held"},
    {HOLD(3, 0) THRICE, 1, true, REMOVED, 0, 0, "it would be removed if it were held"},
};

enum { STATE_COUNT = COUNT_OF(STATES) };

/* A lowered run may use all that its owner asked for. An attribute called TARGET stands in for the
 * slot, of which only the size is known. */
static struct formatted lines_of(const struct state *state, double first_mib,
                                 struct lowered_run run) {
    double mib = state->lowered ? run.mib : first_mib;
    struct formatted lines = text_formatted(
        "%sSlotmemMustWait = false\nRequestMemory = %.0f\nMemory = %.0f\nTARGET = [Memory = %.0f]\n"
        "NumJobStarts = %d\nNumShadowStarts = %d\nJobRunCount = %d\nNumJobMatches = %d\n",
        state->lines, mib, mib, mib, state->starts, state->starts, state->starts, state->starts);
    double used = state->lowered ? first_mib : run.mib, now = floor(clock_wall());
    double waited = text_after(state->lines, RUNNING) ? 0 : WAIT_SECONDS;
    if (state->starts && run.submitted > 0)
        TEXT_APPEND(lines.text, "QDate = %.0f\n",
                    run.submitted - waited - state->starts * run.seconds);
    if (state->starts)
        TEXT_APPEND(lines.text,
                    "MemoryProvisioned = %.0f\nMemoryUsage = %.0f\nResidentSetSize = %.0f\n"
                    "ResidentSetSize_RAW = %.0f\nImageSize = %.0f\nEnteredCurrentStatus = %.0f\n"
                    "JobStartDate = %.0f\nJobCurrentStartDate = %.0f\nRemoteWallClockTime = %.0f\n"
                    "CumulativeSlotTime = %.0f\n",
                    mib, used, used * KIB, used * KIB, used * KIB, now - waited,
                    now - waited - state->starts * run.seconds, now - waited - run.seconds,
                    state->starts * run.seconds, state->starts * run.seconds);
    return lines;
}

/* The expression that gives the bits for this ad, for the caller to free. */
static char *question_for(const struct schedd_settings *settings, const struct whole_ad *ad) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fprintf(
        out,
        "(%s ? %d : 0) + (%s ? %d : 0) + (%s ? %d : 0) + "
        "((OnExitHold && true) =?= true ? %d : 0) + "
        "((OnExitRemove && true) =?= false ? %d : 0) + (isError(OnExitRemove && true) ? %d : 0)",
        settings->remove_rule, REMOVED, settings->hold_rule, HELD, settings->release_rule, RELEASED,
        HELD_ON_EXIT, REQUEUED, BROKEN);
    struct term terms[MAX_TERMS];
    size_t count = expression_terms(whole_ad_get(ad, "Requirements") ?: "true", terms, MAX_TERMS);
    for (size_t i = 0; i < count; i++)
        fprintf(out, " + ((%.*s) =?= false ? %d : 0)", terms[i].length, terms[i].text,
                1 << (FIRST_TERM_BIT + i));
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

/* Jobs whose rules, and all that those read, are alike get the same answers. */
struct kind {
    uint64_t key;
    size_t job;
    char *question;
    const char *why_not;
};

typedef VEC(struct kind) kinds;

static const char *judge(const struct trial *trials) {
    for (size_t i = 0; i < STATE_COUNT; i++)
        if (isnan(trials[i].result))
            return "its rules cannot be evaluated";
    for (size_t i = 0; i < STATE_COUNT; i++) {
        const struct state *state = &STATES[i];
        unsigned bits = (unsigned)trials[i].result, usual = (unsigned)trials[state->as].result;
        /* A term that was false and has come true harms nobody. */
        unsigned changed = (bits ^ usual) & state->same & (bits | ~(unsigned)TERMS);
        if (bits & state->never || changed)
            return state->otherwise;
    }
    return NULL;
}

/* The slots have rules too, and the job's Requirements may read more of a slot than its size. */
static bool ask_pool(struct condor *condor, struct kind *kind, const struct whole_ad *ad,
                     double first_mib, struct lowered_run run) {
    struct whole_ad first = whole_ad_with(ad, "SlotmemMustWait = false\n");
    struct whole_ad again =
        whole_ad_with(ad, IDLE RELEASE "SlotmemMustWait = false\nNumJobStarts = 1\n"
                                       "NumShadowStarts = 1\nJobRunCount = 1\nNumJobMatches = 1\n");
    TEXT_COPY(condor->problem, "out of memory");
    int could = first.text && again.text
                    ? pool_could_run_twice(condor, &first, &again, first_mib, run.mib)
                    : -1;
    if (!could)
        kind->why_not = "no slot would take it at a smaller size, or a second time";
    free(first.text);
    free(again.text);
    return could >= 0;
}

static bool evaluate(struct condor *condor, const struct batch *batch, struct lowered_run run,
                     kinds *all) {
    static struct formatted lines[STATE_COUNT];
    double first_mib = batch->jobs[0].requested_bytes / MIB;
    for (size_t i = 0; i < STATE_COUNT; i++)
        lines[i] = lines_of(&STATES[i], first_mib, run);
    AUTO_FREE struct trial *trials = calloc(all->count * STATE_COUNT + 1, sizeof *trials);
    struct trial *trial = trials;
    VEC_EACH (kind, all)
        for (size_t i = 0; trials && i < STATE_COUNT; i++)
            *trial++ =
                (struct trial){batch_ad(batch, kind->job), .more = {lines[i].text, kind->question}};
    if (!trials ||
        !whole_ads_evaluate(condor, trials, all->count * STATE_COUNT, NULL, "SlotmemAnswer"))
        return false;
    VEC_EACH (kind, all)
        if (!(kind->why_not = judge(trials + (kind - all->at) * STATE_COUNT)) &&
            !ask_pool(condor, kind, batch_ad(batch, kind->job), first_mib, run))
            return false;
    return true;
}

/* Returns the job's place among the kinds, or -1 if memory has run out. */
static ssize_t find_kind(kinds *all, const struct schedd_settings *settings,
                         const struct batch *batch, size_t job) {
    const struct whole_ad *ad = batch_ad(batch, job);
    AUTO_FREE char *question = question_for(settings, ad);
    AUTO_FREE char *read = question ? whole_ad_mentioned(ad, question, NULL) : NULL;
    if (!read)
        return -1;
    uint64_t key = text_hash(question, strlen(question)) * 3 + text_hash(read, strlen(read));
    struct kind *kind = VEC_FIND(each, all, each->key == key);
    if (!kind && (kind = VEC_PUSH(all)))
        *kind = (struct kind){key, job, text_printed("SlotmemAnswer = %s\n", question), NULL};
    return kind && kind->question ? kind - all->at : -1;
}

bool second_start_check(struct condor *condor, const struct schedd_settings *settings,
                        const struct batch *batch, struct lowered_run run, const char **why_not) {
    ssize_t places[BATCH_JOBS] = {0};
    kinds all = {0};
    bool good = true;
    TEXT_COPY(condor->problem, "out of memory");
    for (size_t i = 0; good && i < batch->count; i++)
        good = !batch_ad(batch, i) || (places[i] = find_kind(&all, settings, batch, i)) >= 0;
    good = good && evaluate(condor, batch, run, &all);
    for (size_t i = 0; good && i < batch->count; i++)
        why_not[i] =
            batch_ad(batch, i) && all.at ? all.at[places[i]].why_not : "its ad cannot be read";
    VEC_EACH (kind, &all)
        free(kind->question);
    VEC_FREE(&all);
    return good;
}
