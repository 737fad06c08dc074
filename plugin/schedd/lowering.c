#include "schedd/lowering.h"

#include "condor/expression.h"

static const enum job_attribute GUARDED[] = {Requirements, OnExitRemove};

/* Versions 0.1 and 0.2 gave Requirements the second of these. */
static const enum job_attribute TERMS[] = {SlotmemMustWait, SlotmemSlotTooLarge};

/* With a success code, the starter keeps a failed run's files from overwriting the job's own. The
 * brackets tell slotmem's from an owner's. */
static const char USUAL_SUCCESS[] = "(0)";

enum { MAX_GUARDED_LENGTH = MAX_VALUE_LENGTH - 64 };

bool lowering_is_possible(const struct job_table *table, const struct queued *job) {
    for (size_t i = 0; i < COUNT_OF(GUARDED); i++) {
        const char *text = job_table_text(table, job, GUARDED[i]);
        if (text ? text_equal(text, "error") || strlen(text) > MAX_GUARDED_LENGTH
                 : GUARDED[i] == Requirements)
            return false;
    }
    return true;
}

double lowering_rules_key(const struct schedd_settings *settings, const struct job_ad *job) {
    const char *hold = settings->hold_rule ?: "", *removal = settings->remove_rule ?: "";
    return (uint32_t)(job->rules_key + text_hash(hold, strlen(hold)) +
                      text_hash(removal, strlen(removal)));
}

double lowering_time(const struct job_table *table, const struct queued *job) {
    const char *term = job_table_text(table, job, SlotmemMustWait);
    return term ? text_number_after(term, "EnteredCurrentState <") : NAN;
}

/* The schedd would run lowered jobs in the large slots that it has claimed, and gain nothing. A
 * slot that is cut later is the job's own, however the node has rounded it. A wrapper may exit with
 * 0 though the kernel has killed its child. */
void lowering_print(FILE *out, const struct resizer *resizer, const struct queued *record,
                    const struct job_ad *job, double time) {
    for (size_t i = 0; i < COUNT_OF(GUARDED); i++) {
        const char *text = job_table_text(&resizer->table, record, GUARDED[i]) ?: "true";
        if (!expression_before_not(text, job_attribute_name(SlotmemMustWait)).text)
            fprintf(out, "%s=(%s)" UNLESS_IT_MUST_WAIT "\n", job_attribute_name(GUARDED[i]), text);
    }
    fprintf(out,
            "SlotmemMustWait=ifThenElse(MY.JobStatus == 1, MY.NumShadowStarts > 0 || "
            "TARGET.DynamicSlot && TARGET.Memory >= %.0f && TARGET.EnteredCurrentState < %.0f, "
            "(MY.MemoryProvisioned >= %.0f) =!= true && "
            "(MY.ExitBySignal || MY.ExitCode != %.0f || MY.SlotmemKilledUsage > 0)) =?= true\n"
            "SlotmemRulesChecked=%.0f\n",
            job->requested_bytes / MIB, time, job->requested_bytes / MIB, job->success_code,
            lowering_rules_key(&resizer->settings, job));
    if (!job->has_success_code)
        fprintf(out, "JobSuccessExitCode=%s\n", USUAL_SUCCESS);
}

bool lowering_print_halt(FILE *out, const struct job_ad *job) {
    bool could_start = job->lowered && job->guarded && job->status == STATUS_IDLE && !job->runs;
    if (could_start)
        fputs("SlotmemMustWait=true\n", out);
    return could_start;
}

static void print_removal_of(FILE *out, const struct job_table *table, const struct queued *job,
                             const char *name) {
    bool stays = false;
    for (size_t i = 0; i < COUNT_OF(GUARDED); i++) {
        const char *text = job_table_text(table, job, GUARDED[i]) ?: "";
        struct term own = expression_before_not(text, name);
        if (own.text)
            fprintf(out, "%s=%.*s\n", job_attribute_name(GUARDED[i]), own.length, own.text);
        else
            stays |= text_equal(text, "error") || strcasestr(text, name);
    }
    /* Where more has been added behind slotmem's term, that stays, and must be true. */
    fprintf(out, "%s=%s\n", name, stays ? "false" : "undefined");
}

void lowering_print_removal(FILE *out, const struct job_table *table, const struct queued *job) {
    for (size_t i = 0; i < COUNT_OF(TERMS); i++)
        if (job_table_text(table, job, TERMS[i]))
            print_removal_of(out, table, job, job_attribute_name(TERMS[i]));
    if (job_table_text(table, job, SlotmemMustWait))
        fputs("SlotmemRulesChecked=undefined\n", out);
    if (text_equal(job_table_text(table, job, JobSuccessExitCode) ?: "", USUAL_SUCCESS))
        fputs("JobSuccessExitCode=undefined\n", out);
}
