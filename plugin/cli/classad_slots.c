/* Prints the attributes of running slots. For each ad that is printed, the startd merges every ad
 * that it holds into every slot that it fits. So a few ads each serve the slots whose names start
 * alike, with a table and the expressions by which a slot finds its own row. */
#include "account/slot_groups.h"
#include "action/elastic.h"
#include "action/target.h"
#include "cli/classad.h"

/* Figures that have only drifted may cost the startd this many visits to slots for each sample, or
 * one walk over them where there are more. */
enum { DRIFT_VISITS = 256 };

/* The startd never drops an ad, not even an earlier process's, so each is printed at the start. */
static struct {
    bool whole;
    slot_rows rows;
} printed_groups[MAX_SLOT_GROUPS];

struct printed_borrower {
    char slot[NAME_SIZE], text[128 + 2 * FULL_NAME_SIZE];
};

static VEC(struct printed_borrower) printed_borrowers;

static struct slot_row row_of(const json_t *snapshot, const struct target *job) {
    json_auto_t *stop = classad_load_mark(snapshot, MARK_STOP, &job->who);
    struct slot_row row = {
        .who = job->who,
        .used_mib = advert_steady_mib(job->value[SLOT_USED]),
        .peak_mib = advert_steady_mib(job->value[SLOT_PEAK]),
        .allocated_mib = job->value[SLOT_ALLOCATED] / MIB,
        .requested_mib = job->value[SLOT_REQUESTED] / MIB,
        .stop_started_before = get_number(stop, "started_before"),
        .stop_until = get_number(stop, "until"),
    };
    text_line(row.stop_reason, sizeof row.stop_reason, get_text(stop, "reason"));
    /* A mark of version 0.1 has no reason. */
    if (!isfinite(row.stop_started_before + row.stop_until) ||
        (!row.stop_reason[0] &&
         !elastic_hold_reason(job->value, true, row.stop_reason, sizeof row.stop_reason)))
        row.stop_reason[0] = '\0';
    return row;
}

static void print_mib(double mib) {
    if (isfinite(mib))
        printf(",%ld", (long)mib);
    else
        printf(",undefined");
}

/* A row is " SLOT=JOB,USED,PEAK", less the start of the slot's name. SlotmemRow is the last two
 * parts of the slot's own row, or is empty. Every job in the table ran at `time`, so a run that
 * starts later is not the one that was measured. */
static void print_table(struct slot_group group, double time) {
    printf("SlotName = \"%.*s\"\nSlotmemTable = \"", (int)group.shared, group.rows->who.name);
    for (const struct slot_row *row = group.rows; row < group.rows + group.count; row++) {
        printf(" %s=%s", row->who.slot + strnlen(row->who.slot, group.shared), row->who.job_id);
        print_mib(row->used_mib);
        print_mib(row->peak_mib);
    }
    printf("\"\nSlotmemRow = split(regexps(strcat(\" \", substr(splitSlotName(MY.Name)[0], %zu), "
           "\"=\", MY.JobId ?: \"\", \",([^ ]*)|$\"), MY.SlotmemTable, \"\\1\"), \",\")\n"
           "SlotmemMeasured = MY.SlotmemState =?= \"measuring\" && "
           "(MY.JobStart <= %.0f && size(MY.SlotmemRow) == 2) =?= true\n"
           "SlotmemUsed = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[0]), undefined)\n"
           "SlotmemPeak = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[1]), undefined)\n",
           group.shared, time);
}

/* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
static void print_stops(struct slot_group group) {
    printf("SlotmemStop = ");
    for (const struct slot_row *row = group.rows; row < group.rows + group.count; row++)
        if (row->stop_reason[0])
            printf("MY.GlobalJobId =?= \"%s\" ? "
                   "MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f : ",
                   row->who.global_job_id, row->stop_started_before, row->stop_until);
    printf("false\nSlotmemStopReason = ");
    for (const struct slot_row *row = group.rows; row < group.rows + group.count; row++)
        if (row->stop_reason[0])
            printf("MY.GlobalJobId =?= \"%s\" ? \"%s\" : ", row->who.global_job_id,
                   row->stop_reason);
    printf("undefined\n");
}

static void print_group(size_t number, struct slot_group group, double time) {
    if (group.count) {
        print_table(group, time);
        print_stops(group);
    } else {
        printf("SlotName = \"@\"\n"); /* No slot's name starts with that. */
    }
    printf("- slots%zu update:false\n", number);
    slot_rows *printed = &printed_groups[number].rows;
    printed->count = 0;
    for (size_t i = 0; i < group.count; i++)
        VEC_ADD(printed, group.rows[i]);
    printed_groups[number].whole = printed->count == group.count;
}

static void print_groups(slot_rows *all, double time) {
    static size_t turn;
    struct slot_groups groups = slot_groups_divide(all);
    enum slot_change changes[MAX_SLOT_GROUPS];
    for (size_t i = 0; i < MAX_SLOT_GROUPS; i++)
        changes[i] = printed_groups[i].whole
                         ? slot_group_change(&printed_groups[i].rows, groups.at[i])
                         : CHANGE_NEWS;
    for (enum slot_change first = CHANGE_STOP; first > CHANGE_DRIFT; first--)
        for (size_t i = 0; i < MAX_SLOT_GROUPS; i++)
            if (changes[i] == first)
                print_group(i, groups.at[i], time);
    for (size_t tried = 0, visits = 0; tried < MAX_SLOT_GROUPS && visits < DRIFT_VISITS; tried++) {
        turn = (turn + 1) % MAX_SLOT_GROUPS;
        if (changes[turn] != CHANGE_DRIFT)
            continue;
        print_group(turn, groups.at[turn], time);
        visits += all->count;
    }
}

/* The starter copies this attribute to the job's ad as it stands, so it names its job, and needs an
 * ad for that slot alone. A job that fits gets none, and so keeps the peak of an earlier run. */
static void print_borrower(const json_t *snapshot, const struct target *job) {
    double peak = elastic_peak_mib(job->value);
    bool exceeded = peak * MIB > job->value[SLOT_ALLOCATED];
    json_auto_t *loan = exceeded ? classad_load_mark(snapshot, MARK_LOAN, &job->who) : NULL;
    if (!loan)
        return;
    struct printed_borrower ad;
    TEXT_COPY(ad.slot, job->who.slot);
    /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
    TEXT_FORMAT(ad.text,
                "SlotName = \"%s\"\n"
                "SlotmemPeakUsage = ifThenElse(GlobalJobId =?= \"%s\", %.0f, undefined)\n",
                job->who.name, job->who.global_job_id, peak);
    struct printed_borrower *last =
        VEC_FIND(each, &printed_borrowers, text_equal(each->slot, ad.slot));
    if (!last && !(last = VEC_PUSH(&printed_borrowers)))
        return;
    if (!text_equal(ad.text, last->text))
        printf("%s- %s update:false\n", ad.text, ad.slot);
    *last = ad;
}

void classad_print_slots(const json_t *snapshot) {
    VEC(struct target) jobs = {0};
    slot_rows all = {0};
    JSON_EACH (slot, json_object_get(snapshot, "slots"))
        VEC_ADD(&jobs, target_from(snapshot, slot));
    VEC_KEEP(job, &jobs, job->who.name[0] && job->who.global_job_id[0]);
    VEC_EACH (job, &jobs)
        VEC_ADD(&all, row_of(snapshot, job));
    print_groups(&all, get_number(snapshot, "time"));
    VEC_EACH (job, &jobs)
        print_borrower(snapshot, job);
    VEC_FREE(&jobs);
    VEC_FREE(&all);
}
