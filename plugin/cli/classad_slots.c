/* Prints the attributes of running slots. For each ad that is printed, the startd compares every
 * slot with every ad that it holds. So there is a fixed number of ads, each with a table for its
 * group of slots, and expressions with which a slot finds its own row. */
#include "action/elastic.h"
#include "action/target.h"
#include "cli/classad.h"

/* It divides 10, so the last digit of a slot's name gives the group that the startd finds. */
enum { GROUPS = 5 };

/* A row of the table is " SLOT=JOB,USED,PEAK". SlotmemRow is its last two parts, or is empty. */
static const char LOOKUP[] =
    "SlotmemRow = split(regexps(strcat(\" \", splitSlotName(MY.Name)[0], \"=\", MY.JobId ?: \"\", "
    "\",([^ ]*)|$\"), MY.SlotmemTable, \"\\1\"), \",\")\n"
    "SlotmemUsed = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[0]), undefined)\n"
    "SlotmemPeak = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[1]), undefined)\n";

struct row {
    struct identity who;
    unsigned group;
    double used_mib, peak_mib;
    double stop_started_before, stop_until;
    char stop_reason[HOLD_REASON_SIZE]; /* It is empty unless the job must be stopped. */
    double borrower_peak_mib;           /* It is NaN unless the job has borrowed. */
};

typedef VEC(struct row) rows;

struct printed_group {
    char *text;
    uint64_t runs; /* This differs once a job has started again in its slot. */
};

struct printed_borrower {
    char text[128 + 2 * FULL_NAME_SIZE];
};

static struct printed_group printed_groups[GROUPS];
static VEC(struct printed_borrower) printed_borrowers;

static struct row row_of(const json_t *snapshot, const struct target *job) {
    const char *slot = job->who.slot;
    struct row row = {job->who, (unsigned)(slot[strlen(slot) - 1] - '0') % GROUPS,
                      advert_steady_mib(job->value[SLOT_USED]),
                      advert_steady_mib(job->value[SLOT_PEAK]), .borrower_peak_mib = NAN};
    json_auto_t *stop = classad_load_mark(snapshot, MARK_STOP, &job->who);
    row.stop_started_before = get_number(stop, "started_before");
    row.stop_until = get_number(stop, "until");
    if (!isfinite(row.stop_started_before + row.stop_until) ||
        !elastic_hold_reason(job->value, row.stop_reason, sizeof row.stop_reason))
        row.stop_reason[0] = '\0';
    double peak = elastic_peak_mib(job->value);
    bool exceeded = peak * MIB > job->value[SLOT_ALLOCATED];
    json_auto_t *loan = exceeded ? classad_load_mark(snapshot, MARK_LOAN, &job->who) : NULL;
    if (loan)
        row.borrower_peak_mib = peak;
    return row;
}

static void write_mib(FILE *out, double mib) {
    if (isfinite(mib))
        fprintf(out, ",%ld", (long)mib);
    else
        fputs(",undefined", out);
}

static void write_table(FILE *out, const rows *all, unsigned group) {
    fputs("SlotmemTable = \"", out);
    VEC_EACH (row, all) {
        if (row->group != group)
            continue;
        fprintf(out, " %s=%s", row->who.slot, row->who.job_id);
        write_mib(out, row->used_mib);
        write_mib(out, row->peak_mib);
    }
    fputs("\"\n", out);
}

/* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
static void write_stops(FILE *out, const rows *all, unsigned group) {
    fputs("SlotmemStop = ", out);
    VEC_EACH (row, all)
        if (row->group == group && row->stop_reason[0])
            fprintf(out,
                    "MY.GlobalJobId =?= \"%s\" ? "
                    "MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f : ",
                    row->who.global_job_id, row->stop_started_before, row->stop_until);
    fputs("false\nSlotmemStopReason = ", out);
    VEC_EACH (row, all)
        if (row->group == group && row->stop_reason[0])
            fprintf(out, "MY.GlobalJobId =?= \"%s\" ? \"%s\" : ", row->who.global_job_id,
                    row->stop_reason);
    fputs("undefined\n", out);
}

/* Every job in the table ran at `time`, so a run that starts later is not the one that was
 * measured. That time alone is no reason to print the ad again. */
static void print_group(const rows *all, unsigned group, double time) {
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    write_table(out, all, group);
    write_stops(out, all, group);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return;
    uint64_t runs = 0;
    VEC_EACH (row, all)
        runs += row->group == group ? row->who.starter_ticks : 0;
    struct printed_group *last = &printed_groups[group];
    if (last->text && text_equal(text, last->text) && runs == last->runs)
        return;
    printf("SlotMergeConstraint = (TARGET.DSlotId ?: TARGET.SlotID) %% %d == %u && "
           "TARGET.PartitionableSlot =!= true\n"
           "SlotmemMeasured = MY.SlotmemState =?= \"measuring\" && "
           "(MY.JobStart <= %.0f && size(MY.SlotmemRow) == 2) =?= true\n"
           "%s%s- slots%u update:false\n",
           GROUPS, group, fmax(time, 0), text, LOOKUP, group);
    free(last->text);
    *last = (struct printed_group){strdup(text), runs};
}

/* The starter copies this attribute to the job's ad as it stands, so it names its job, and needs an
 * ad for that slot alone. A job that fits gets none, and so keeps the peak of an earlier run. The
 * startd never drops an ad, so the Nth borrower takes over the Nth ad. */
static void print_borrowers(const rows *all) {
    size_t number = 0;
    VEC_EACH (row, all) {
        if (isnan(row->borrower_peak_mib) ||
            (number == printed_borrowers.count && !VEC_PUSH(&printed_borrowers)))
            continue;
        struct printed_borrower ad;
        /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
        TEXT_FORMAT(ad.text,
                    "SlotName = \"%s\"\n"
                    "SlotmemPeakUsage = ifThenElse(GlobalJobId =?= \"%s\", %.0f, undefined)\n",
                    row->who.name, row->who.global_job_id, row->borrower_peak_mib);
        if (!text_equal(ad.text, printed_borrowers.at[number].text))
            printf("%s- borrower%zu update:false\n", ad.text, number);
        printed_borrowers.at[number++] = ad;
    }
}

static int by_slot(const void *a, const void *b) {
    return strcmp(((const struct row *)a)->who.slot, ((const struct row *)b)->who.slot);
}

void classad_print_slots(const json_t *snapshot) {
    rows all = {0};
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct target job = target_from(snapshot, slot);
        if (job.who.slot[0] && job.who.name[0] && job.who.global_job_id[0])
            VEC_ADD(&all, row_of(snapshot, &job));
    }
    VEC_SORT(&all, by_slot);
    /* The groups in which a job must be stopped go first. */
    for (int urgent = 1; urgent >= 0; urgent--)
        for (unsigned group = 0; group < GROUPS; group++)
            if (urgent == !!VEC_FIND(row, &all, row->group == group && row->stop_reason[0]))
                print_group(&all, group, get_number(snapshot, "time"));
    print_borrowers(&all);
    VEC_FREE(&all);
}
