#include "schedd/edits.h"

#include "base/system.h"
#include "base/task.h"

/* The schedd serves nobody else while it takes an edit, so one call sets only so many values. */
enum { MAX_VALUES = 2000, ID_SIZE = sizeof "2147483647.2147483647" };

/* Most of a small call is the tool's own start, so a few side by side get through more jobs. */
enum { CALLS_AT_ONCE = 4 };

void edits_add(struct resizer *resizer, edit_list *edits, const struct queued *job,
               struct edit edit) {
    edit.id = job->id;
    edit.revision = job->revision;
    if (edit.text && VEC_ADD(edits, edit))
        return;
    free(edit.text);
    free(edit.reason);
    TEXT_COPY(resizer->problem, "out of memory");
}

static int compare_calls(const struct edit *first, const struct edit *second) {
    int order = ORDER(first->kind, second->kind);
    return order ? order : strcmp(first->text, second->text);
}

static int compare_edits(const void *a, const void *b) {
    int order = compare_calls(a, b);
    return order ? order : job_id_compare(a, b);
}

static size_t count_lines(const char *text) {
    size_t lines = 1;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

struct call {
    size_t count;
    const struct edit *edits[MAX_VALUES];
    struct condor condor;
    struct task *task;
    bool done;
    char ids[MAX_VALUES * ID_SIZE];
    const char *words[MAX_VALUES + CONDOR_MAX_WORDS];
};

/* condor_release takes each id as a word, and condor_qedit takes them as one list. */
static void run_tool(void *data) {
    struct call *call = data;
    bool releases = call->edits[0]->kind == EDIT_RELEASE;
    char *text = strdup(call->edits[0]->text);
    if (!text)
        return;
    const char **word = call->words;
    *word++ = releases ? "condor_release" : "condor_qedit";
    if (call->edits[0]->kind == EDIT_FORWARD)
        *word++ = "-forward";
    *word++ = releases ? "-reason" : "-jobids";
    *word++ = releases ? text : call->ids;
    char *end = call->ids;
    for (size_t i = 0; i < call->count; i++) {
        if (releases)
            *word++ = end;
        else if (i)
            end[-1] = ',';
        end +=
            snprintf(end, ID_SIZE, "%d.%d", call->edits[i]->id.cluster, call->edits[i]->id.proc) +
            1;
    }
    for (char *rest = text; !releases && word < call->words + COUNT_OF(call->words) - 1 && *rest;)
        *word++ = text_split(&rest, '\n');
    *word = NULL;
    AUTO_FREE char *said = condor_run(&call->condor, call->words, NULL);
    call->done = said;
    free(text);
}

static void keep_call(void *call) {
    (void)call;
}

static void record(struct resizer *resizer, const struct call *call, const char *outcome) {
    struct job_ad first;
    struct job_id ids[MAX_VALUES];
    struct resizer_line entry = {.outcome = outcome, .job = &first};
    for (size_t i = 0; i < call->count; i++) {
        const struct edit *edit = call->edits[i];
        struct job_ad job;
        if (!edit->reason || !edit->reason[0])
            continue;
        job_table_read(&resizer->table, job_table_find(&resizer->table, edit->id), &job);
        if (entry.jobs && edit->together && job.owner_key == first.owner_key &&
            text_equal(edit->reason, entry.reason)) {
            ids[entry.jobs++] = edit->id;
            continue;
        }
        if (entry.jobs)
            resizer_record(resizer, entry);
        first = job;
        ids[0] = edit->id;
        entry = (struct resizer_line){edit->action, outcome, NULL, edit->reason, &first, ids, 1};
    }
    if (entry.jobs)
        resizer_record(resizer, entry);
}

static bool is_current(const struct resizer *resizer, const struct edit *edit) {
    const struct queued *job = job_table_find(&resizer->table, edit->id);
    return job && job->revision == edit->revision;
}

/* The schedd refuses a whole call if one of its jobs has just left, which is no failure. */
static void take_refusal(struct resizer *resizer, const struct call *call) {
    bool overtaken = false;
    resizer_catch_up(resizer);
    for (size_t i = 0; i < call->count; i++)
        overtaken |= !is_current(resizer, call->edits[i]);
    for (size_t i = 0; overtaken && i < call->count; i++)
        job_table_revisit(&resizer->table, call->edits[i]->id);
    if (!overtaken)
        TEXT_COPY(resizer->problem, call->condor.problem);
}

/* Takes the first edits that are alike, and returns how many those are. */
static size_t fill_call(struct resizer *resizer, struct call *call, const struct edit *edits,
                        size_t count, bool table_is_whole) {
    size_t most = edits->kind != EDIT_RELEASE ? MAX_VALUES / count_lines(edits->text) : MAX_VALUES;
    size_t taken = 0;
    for (call->count = 0; taken < count && taken < most && !compare_calls(edits, edits + taken);
         taken++) {
        if (table_is_whole && is_current(resizer, &edits[taken]))
            call->edits[call->count++] = &edits[taken];
        else
            job_table_revisit(&resizer->table, edits[taken].id);
    }
    return taken;
}

static void make_calls(struct resizer *resizer, struct call *calls, size_t count, bool dry_run) {
    for (struct call *call = calls; call < calls + count; call++) {
        call->condor = resizer->condor;
        TEXT_COPY(call->condor.problem, "out of memory or threads");
        call->done = dry_run || !call->count;
        call->task = call->done ? NULL : task_start(run_tool, keep_call, call);
    }
    for (struct call *call = calls; call < calls + count; call++) {
        while (call->task && !task_result(call->task, 1)) {
        }
        task_release(&call->task);
        if (call->done)
            record(resizer, call, dry_run ? "dry run" : "done");
        resizer->edits += call->done && !dry_run ? call->count : 0;
    }
    /* This reads the log, so it must come after all that needs the jobs as they were. */
    for (const struct call *call = calls; call < calls + count; call++)
        if (!call->done)
            take_refusal(resizer, call);
}

void edits_apply(struct resizer *resizer, edit_list *edits, bool dry_run) {
    static struct call calls[CALLS_AT_ONCE];
    VEC_SORT(edits, compare_edits);
    for (size_t done = 0; done < edits->count;) {
        bool whole = resizer_catch_up(resizer);
        size_t count = 0;
        for (; count < CALLS_AT_ONCE && done < edits->count; count++)
            done += fill_call(resizer, &calls[count], edits->at + done, edits->count - done, whole);
        make_calls(resizer, calls, count, dry_run);
    }
    VEC_EACH (edit, edits) {
        free(edit->text);
        free(edit->reason);
    }
    VEC_FREE(edits);
}
