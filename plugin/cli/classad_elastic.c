/* The machine ad's side of `grow` and `requeue`: attributes that are made from their marks. */
#include "action/elastic.h"
#include "action/pause.h"
#include "action/target.h"
#include "cli/classad.h"
#include "cli/cli.h"
#include "store/marks.h"

/* With no current snapshot there is no boot id, and so no mark. */
static json_t *load(const json_t *snapshot, const char *kind, const struct identity *who) {
    return mark_load((struct marks){cli_run_dir(), get_text(snapshot, "boot_id")}, kind, who);
}

static bool has_loan(const json_t *snapshot, const struct identity *who) {
    json_t *mark = load(snapshot, MARK_LOAN, who);
    json_decref(mark);
    return mark;
}

double classad_withheld_mib(const json_t *snapshot) {
    double borrowed = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct target job = target_from(snapshot, slot);
        if (job.value[SLOT_EXCEEDED] > 0 && has_loan(snapshot, &job.who))
            borrowed += job.value[SLOT_EXCEEDED];
    }
    return elastic_withheld_mib(borrowed);
}

void classad_put_loans(FILE *out, const json_t *snapshot) {
    double withheld = classad_withheld_mib(snapshot);
    double unallocated = get_number(json_object_get(snapshot, "node"), "unallocated_bytes");
    fprintf(out, "SlotmemBorrowed = %.0f\n", withheld);
    if (withheld > 0 && isfinite(unallocated))
        fprintf(out, "SlotmemOffered = %.0f\n", floor(unallocated / MIB) - withheld);
    else
        fputs("SlotmemOffered = undefined\n", out);

    json_t *grant = load(snapshot, MARK_GRANT, &(struct identity){0});
    double factor = get_number(grant, "factor");
    if (factor > 1 && clock_uptime() < get_number(grant, "until_uptime") &&
        !pause_is_on(cli_run_dir(), cli_state_dir()))
        fprintf(out,
                "SlotmemGrant = int(max({0, min({MY.Memory * %f, MY.SlotmemHeadroom ?: 0})}))\n",
                factor - 1);
    else
        fputs("SlotmemGrant = 0\n", out);
    json_decref(grant);
}

void classad_put_borrower(FILE *out, const json_t *snapshot, const json_t *slot) {
    struct target job = target_from(snapshot, slot);
    char reason[HOLD_REASON_SIZE];
    json_t *stop = slot ? load(snapshot, MARK_STOP, &job.who) : NULL;
    double started_before = get_number(stop, "started_before");
    double until = get_number(stop, "until");
    json_decref(stop);
    /* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
    if (isfinite(started_before + until) && elastic_hold_reason(job.value, reason, sizeof reason))
        fprintf(out,
                "SlotmemStop = MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f\n"
                "SlotmemStopReason = \"%s\"\n",
                started_before, until, reason);
    else
        fputs("SlotmemStop = false\nSlotmemStopReason = undefined\n", out);

    /* The starter copies this to the job's ad as it stands, so it names its job. It is left out
     * for a job that fits, which then keeps the peak of an earlier run. */
    double peak = elastic_peak_mib(job.value);
    if (peak * MIB > job.value[SLOT_ALLOCATED] && has_loan(snapshot, &job.who))
        fprintf(out, "SlotmemPeakUsage = ifThenElse(GlobalJobId =?= \"%s\", %.0f, undefined)\n",
                job.who.global_job_id, peak);
}
