/* Prints the attributes of running slots. For each ad that is printed, the startd compares every
 * slot with every ad that it holds. So a few ads each serve the slots whose names start alike, with
 * a table and the expressions by which a slot finds its own row. A SlotMergeConstraint could make
 * the groups more even, but costs the startd ten times as much as a SlotName. */
#include "action/elastic.h"
#include "action/target.h"
#include "cli/classad.h"

/* The startd never drops an ad, so this many are always printed, and unused ones fit no slot. */
enum { MAX_GROUPS = 12 };

struct row {
    struct identity who;
    double used_mib, peak_mib;
    double stop_started_before, stop_until;
    char stop_reason[HOLD_REASON_SIZE]; /* It is empty unless the job must be stopped. */
    double borrower_peak_mib;           /* It is NaN unless the job has borrowed. */
};

typedef VEC(struct row) rows;

/* The rows from `first` up to `end`, whose slots' names share their first `shared` bytes. */
struct group {
    const struct row *first, *end;
    size_t shared;
};

struct groups {
    struct group at[MAX_GROUPS];
    size_t count;
};

struct printed_ad {
    char *text;
    uint64_t runs; /* This differs once a job has started again in its slot. */
};

struct printed_borrower {
    char slot[NAME_SIZE], text[128 + 2 * FULL_NAME_SIZE];
};

static struct printed_ad printed_groups[MAX_GROUPS];
static VEC(struct printed_borrower) printed_borrowers;

static struct row row_of(const json_t *snapshot, const struct target *job) {
    struct row row = {job->who, advert_steady_mib(job->value[SLOT_USED]),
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

static struct group group_of(const struct row *first, const struct row *end) {
    struct group group = {first, end, 0};
    while (first->who.name[group.shared] &&
           first->who.name[group.shared] == end[-1].who.name[group.shared])
        group.shared++;
    return group;
}

/* Replaces a group with one for each way in which its names go on, if there is room for them. */
static bool split(struct groups *groups, size_t number) {
    struct groups out = *groups;
    struct group whole = out.at[number];
    out.at[number] = out.at[--out.count];
    for (const struct row *first = whole.first, *end = first; first < whole.end; first = end) {
        while (end < whole.end && end->who.name[whole.shared] == first->who.name[whole.shared])
            end++;
        if (out.count == MAX_GROUPS || end - first == whole.end - whole.first)
            return false;
        out.at[out.count++] = group_of(first, end);
    }
    *groups = out;
    return true;
}

/* Splits the sorted rows until no group has over half of them: slot1_1 to slot1_256 make nine. */
static struct groups divide(const rows *all) {
    struct groups groups = {0};
    if (all->count)
        groups.at[groups.count++] = group_of(all->at, all->at + all->count);
    for (size_t i = 0; i < groups.count;) {
        bool large = 2 * (size_t)(groups.at[i].end - groups.at[i].first) > all->count;
        i = large && split(&groups, i) ? 0 : i + 1;
    }
    return groups;
}

static void write_mib(FILE *out, double mib) {
    if (isfinite(mib))
        fprintf(out, ",%ld", (long)mib);
    else
        fputs(",undefined", out);
}

/* A row is " SLOT=JOB,USED,PEAK", less the start of the slot's name. SlotmemRow is the last two
 * parts of the slot's own row, or is empty. */
static void write_table(FILE *out, struct group group) {
    fprintf(out, "SlotName = \"%.*s\"\nSlotmemTable = \"", (int)group.shared,
            group.first->who.name);
    for (const struct row *row = group.first; row < group.end; row++) {
        fprintf(out, " %s=%s", row->who.slot + strnlen(row->who.slot, group.shared),
                row->who.job_id);
        write_mib(out, row->used_mib);
        write_mib(out, row->peak_mib);
    }
    fprintf(out,
            "\"\nSlotmemRow = split(regexps(strcat(\" \", substr(splitSlotName(MY.Name)[0], %zu), "
            "\"=\", MY.JobId ?: \"\", \",([^ ]*)|$\"), MY.SlotmemTable, \"\\1\"), \",\")\n"
            "SlotmemUsed = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[0]), undefined)\n"
            "SlotmemPeak = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[1]), undefined)\n",
            group.shared);
}

static bool has_stop(struct group group) {
    while (group.first < group.end && !group.first->stop_reason[0])
        group.first++;
    return group.first < group.end;
}

/* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
static void write_stops(FILE *out, struct group group) {
    fputs("SlotmemStop = ", out);
    for (const struct row *row = group.first; row < group.end; row++)
        if (row->stop_reason[0])
            fprintf(out,
                    "MY.GlobalJobId =?= \"%s\" ? "
                    "MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f : ",
                    row->who.global_job_id, row->stop_started_before, row->stop_until);
    fputs("false\nSlotmemStopReason = ", out);
    for (const struct row *row = group.first; row < group.end; row++)
        if (row->stop_reason[0])
            fprintf(out, "MY.GlobalJobId =?= \"%s\" ? \"%s\" : ", row->who.global_job_id,
                    row->stop_reason);
    fputs("undefined\n", out);
}

/* Every job in the table ran at `time`, so a run that starts later is not the one that was
 * measured. That time alone is no reason to print the ad again. */
static void print_group(size_t number, struct group group, double time) {
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    if (group.first) {
        write_table(out, group);
        write_stops(out, group);
    } else {
        fputs("SlotName = \"@\"\n", out);
    }
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return;
    uint64_t runs = 0;
    for (const struct row *row = group.first; row < group.end; row++)
        runs += row->who.starter_ticks;
    struct printed_ad *last = &printed_groups[number];
    if (last->text && text_equal(text, last->text) && runs == last->runs)
        return;
    printf("%sSlotmemMeasured = MY.SlotmemState =?= \"measuring\" && "
           "(MY.JobStart <= %.0f && size(MY.SlotmemRow) == 2) =?= true\n"
           "- slots%zu update:false\n",
           text, fmax(time, 0), number);
    free(last->text);
    *last = (struct printed_ad){strdup(text), runs};
}

static void print_groups(const rows *all, double time) {
    struct groups groups = divide(all);
    /* The groups in which a job must be stopped go first. */
    for (int urgent = 1; urgent >= 0; urgent--)
        for (size_t i = 0; i < MAX_GROUPS; i++)
            if (urgent == has_stop(groups.at[i]))
                print_group(i, groups.at[i], time);
}

/* The starter copies this attribute to the job's ad as it stands, so it names its job, and needs an
 * ad for that slot alone. A job that fits gets none, and so keeps the peak of an earlier run. */
static void print_borrowers(const rows *all) {
    VEC_EACH (row, all) {
        if (isnan(row->borrower_peak_mib))
            continue;
        struct printed_borrower ad;
        TEXT_COPY(ad.slot, row->who.slot);
        /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
        TEXT_FORMAT(ad.text,
                    "SlotName = \"%s\"\n"
                    "SlotmemPeakUsage = ifThenElse(GlobalJobId =?= \"%s\", %.0f, undefined)\n",
                    row->who.name, row->who.global_job_id, row->borrower_peak_mib);
        struct printed_borrower *last =
            VEC_FIND(each, &printed_borrowers, text_equal(each->slot, ad.slot));
        if (!last && !(last = VEC_PUSH(&printed_borrowers)))
            continue;
        if (!text_equal(ad.text, last->text))
            printf("%s- %s update:false\n", ad.text, ad.slot);
        *last = ad;
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct row *)a)->who.name, ((const struct row *)b)->who.name);
}

void classad_print_slots(const json_t *snapshot) {
    rows all = {0};
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct target job = target_from(snapshot, slot);
        if (job.who.slot[0] && job.who.name[0] && job.who.global_job_id[0])
            VEC_ADD(&all, row_of(snapshot, &job));
    }
    VEC_SORT(&all, by_name);
    print_groups(&all, get_number(snapshot, "time"));
    print_borrowers(&all);
    VEC_FREE(&all);
}
