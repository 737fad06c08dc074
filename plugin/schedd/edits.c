#include "schedd/edits.h"

#include "base/system.h"

/* The schedd serves nobody else while it takes an edit, so one call sets only so many values. */
enum { MAX_VALUES = 2000, ID_SIZE = sizeof "2147483647.2147483647" };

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
};

static bool run_tool(struct condor *condor, const struct call *call) {
    static char ids[MAX_VALUES][ID_SIZE];
    static char list[MAX_VALUES * ID_SIZE];
    static const char *words[MAX_VALUES + CONDOR_MAX_WORDS];
    const struct edit *edit = call->edits[0];
    AUTO_FREE char *text = strdup(edit->text);
    if (!text)
        return !TEXT_COPY(condor->problem, "out of memory");
    bool releases = edit->kind == EDIT_RELEASE;
    size_t count = 0;
    words[count++] = releases ? "condor_release" : "condor_qedit";
    words[count++] = releases ? "-reason" : "-jobids";
    words[count++] = releases ? text : list;
    char *end = list;
    for (size_t i = 0; i < call->count; i++) {
        TEXT_FORMAT(ids[i], "%d.%d", call->edits[i]->id.cluster, call->edits[i]->id.proc);
        if (releases)
            words[count++] = ids[i];
        else
            end = stpcpy(stpcpy(end, i ? "," : ""), ids[i]);
    }
    for (char *rest = text, *line;
         !releases && count < COUNT_OF(words) - 1 && (line = text_split(&rest, '\n'));)
        words[count++] = line;
    words[count] = NULL;
    AUTO_FREE char *said = condor_run(condor, words, NULL);
    return said;
}

static void record(struct resizer *resizer, const struct call *call, const char *outcome) {
    struct job_ad first;
    struct resizer_line entry = {.outcome = outcome, .job = &first};
    for (size_t i = 0; i < call->count; i++) {
        const struct edit *edit = call->edits[i];
        struct job_ad job;
        if (!edit->reason)
            continue;
        job_table_read(&resizer->table, job_table_find(&resizer->table, edit->id), &job);
        if (entry.jobs && edit->together && job.owner_key == first.owner_key &&
            text_equal(edit->reason, entry.reason)) {
            entry.jobs++;
            continue;
        }
        if (entry.jobs)
            resizer_record(resizer, entry);
        first = job;
        entry = (struct resizer_line){edit->action, outcome, NULL, edit->reason, &first, 1};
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
        resizer_fail(resizer);
}

/* Returns how many of the edits it has dealt with. */
static size_t apply_some(struct resizer *resizer, const struct edit *edits, size_t count,
                         bool dry_run) {
    static struct call call;
    size_t most = edits->kind == EDIT_SET ? MAX_VALUES / count_lines(edits->text) : MAX_VALUES;
    bool whole = resizer_catch_up(resizer);
    size_t taken = 0;
    for (call.count = 0; taken < count && taken < most && !compare_calls(edits, edits + taken);
         taken++) {
        if (whole && is_current(resizer, &edits[taken]))
            call.edits[call.count++] = &edits[taken];
        else
            job_table_revisit(&resizer->table, edits[taken].id);
    }
    if (call.count && !dry_run && !run_tool(&resizer->condor, &call)) {
        take_refusal(resizer, &call);
        return taken;
    }
    resizer->edits += dry_run ? 0 : call.count;
    record(resizer, &call, dry_run ? "dry run" : "done");
    return taken;
}

void edits_apply(struct resizer *resizer, edit_list *edits, bool dry_run) {
    VEC_SORT(edits, compare_edits);
    for (size_t done = 0; done < edits->count;)
        done += apply_some(resizer, edits->at + done, edits->count - done, dry_run);
    VEC_EACH (edit, edits) {
        free(edit->text);
        free(edit->reason);
    }
    VEC_FREE(edits);
}
