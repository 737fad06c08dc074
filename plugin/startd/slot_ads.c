/* On each poll, and for each ad that is printed, the startd
 * merges every ad that it holds into every slot that it fits. So one ad serves all running slots,
 * with a table and the expressions by which a slot finds its own row. The table goes to the
 * collector with each slot, so on a large node a few later ads replace it for groups of slots. */
#include "startd/slot_ads.h"

#include "account/slot_groups.h"
#include "action/target.h"
#include "loan/elastic.h"
#include "startd/facts.h"
#include "store/paths.h"

/* A table whose figures have only drifted waits this long for each running slot. */
static const double DRIFT_SECONDS = 0.25;

static const char FIGURES[] =
    "SlotmemMeasured = MY.SlotmemState =?= \"measuring\" && size(MY.SlotmemRow) =?= 2\n"
    "SlotmemUsed = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[0]), undefined)\n"
    "SlotmemPeak = ifThenElse(MY.SlotmemMeasured, eval(MY.SlotmemRow[1]), undefined)\n";

/* The startd merges ads in the order in which it first got them, and never drops one, not even an
 * earlier process's. So each is printed at the start, and the one for all slots is the first. */
static struct printed_table {
    bool whole;
    double at;
    size_t shared;
    char prefix[FULL_NAME_SIZE];
    slot_rows rows;
} printed_tables[1 + MAX_SLOT_GROUPS];

struct stop {
    struct identity who;
    double started_before, until;
    char reason[HOLD_REASON_SIZE];
};

static VEC(struct stop) stops;

struct printed_borrower {
    char slot[NAME_SIZE], text[128 + 2 * FULL_NAME_SIZE];
};

static VEC(struct printed_borrower) printed_borrowers;

static bool is_named(const struct identity *who) {
    return who->name[0] && who->global_job_id[0];
}

/* Most of the time no run has a tag, and then no slot need be looked at. */
static json_t *slots_if_tagged(const json_t *snapshot, const char *kind) {
    return tags_exist((struct tags){.run_dir = paths_run_dir()}, kind)
               ? json_object_get(snapshot, "slots")
               : NULL;
}

static bool load_stop(const json_t *snapshot, const json_t *slot, struct stop *out) {
    struct identity who = get_identity(slot);
    json_auto_t *tag = facts_load_tag(snapshot, TAG_STOP, &who);
    *out = (struct stop){who, get_number(tag, "started_before"), get_number(tag, "until"), ""};
    text_line(out->reason, sizeof out->reason, get_text(tag, "reason"));
    return is_named(&who) && isfinite(out->started_before + out->until);
}

/* Returns whether they have changed. */
static bool load_stops(const json_t *snapshot) {
    VEC(struct stop) before = {stops.at, stops.count, stops.room};
    memset(&stops, 0, sizeof stops);
    bool changed = false;
    JSON_EACH (slot, slots_if_tagged(snapshot, TAG_STOP)) {
        struct stop stop;
        if (load_stop(snapshot, slot, &stop) && VEC_ADD(&stops, stop))
            changed |=
                !VEC_FIND(old, &before,
                          identity_same_run(&old->who, &stop.who) && old->until == stop.until &&
                              text_equal(old->reason, stop.reason));
    }
    changed |= before.count != stops.count;
    VEC_FREE(&before);
    return changed;
}

/* The ranks of a parallel job share its id. */
static void print_if_in_slot(const struct identity *who) {
    printf("MY.GlobalJobId =?= \"%s\" && splitSlotName(MY.Name)[0] =?= \"%s\" ? ",
           who->global_job_id, who->slot);
}

/* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
static void print_stops(void) {
    printf("SlotmemStop = ");
    VEC_EACH (stop, &stops) {
        print_if_in_slot(&stop->who);
        printf("MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f : ",
               stop->started_before, stop->until);
    }
    printf("false\nSlotmemStopReason = ");
    VEC_EACH (stop, &stops) {
        print_if_in_slot(&stop->who);
        printf("\"%s\" : ", stop->reason);
    }
    printf("undefined\n");
}

static struct slot_row row_of(const json_t *slot) {
    return (struct slot_row){.who = get_identity(slot),
                             .used_mib = advert_steady_mib(get_number(slot, "used_bytes")),
                             .peak_mib = advert_steady_mib(get_number(slot, "peak_bytes")),
                             .allocated_mib = get_number(slot, "allocated_bytes") / MIB,
                             .requested_mib = get_number(slot, "requested_bytes") / MIB};
}

static void print_mib(double mib) {
    if (isfinite(mib))
        printf(",%ld", (long)mib);
    else
        printf(",undefined");
}

/* A row is " SLOT=JOB,USED,PEAK", less the start that all running slots' names share. */
static void print_rows(struct slot_group group, size_t shared, double time) {
    printf("SlotmemTable = \"");
    for (size_t i = 0; i < group.count; i++) {
        const struct slot_row *row = &group.rows[i];
        printf(" %s=%s", row->who.slot + strnlen(row->who.slot, shared), row->who.job_id);
        print_mib(row->used_mib);
        print_mib(row->peak_mib);
    }
    printf("\"\nSlotmemTableTime = %.0f\n", time);
}

/* SlotmemRow is the last two parts of the slot's own row, or is empty. Every job in a table ran at
 * the table's time, so a run that starts later is not the one that was measured. */
static void print_figures(size_t shared) {
    printf("SlotmemRow = split((MY.JobStart <= MY.SlotmemTableTime) =!= true ? \"\" : "
           "regexps(strcat(\" \", substr(splitSlotName(MY.Name)[0], %zu), \"=\", "
           "MY.JobId ?: \"\", \",([^ ]*)|$\"), MY.SlotmemTable, \"\\1\"), \",\")\n%s",
           shared, FIGURES);
}

/* No slot's name starts with "@". */
static struct formatted prefix_of(struct slot_group reach) {
    return reach.count ? text_formatted("%.*s", (int)reach.shared, reach.rows->who.name)
                       : text_formatted("@");
}

/* Prints a table for the slots that `reach` stands for, if it is due. */
static void print_table(size_t number, struct slot_group group, struct slot_group reach,
                        size_t shared, const json_t *snapshot) {
    struct printed_table *printed = &printed_tables[number];
    struct formatted prefix = prefix_of(reach);
    enum slot_change change = printed->whole && text_equal(prefix.text, printed->prefix) &&
                                      (printed->shared == shared || !reach.count)
                                  ? slot_group_change(&printed->rows, group)
                                  : CHANGE_URGENT;
    double now = clock_uptime();
    double wait = DRIFT_SECONDS * (double)json_array_size(json_object_get(snapshot, "slots"));
    if (change == CHANGE_NONE || (change == CHANGE_DRIFT && now - printed->at < wait))
        return;
    printf("SlotName = \"%s\"\n", prefix.text);
    if (reach.count)
        print_rows(group, shared, get_number(snapshot, "time"));
    if (reach.count && number == 0) {
        print_figures(shared);
        print_stops();
    }
    printf("- table%zu update:false\n", number);
    printed->rows.count = 0;
    for (size_t i = 0; i < group.count; i++)
        VEC_ADD(&printed->rows, group.rows[i]);
    printed->whole = printed->rows.count == group.count;
    printed->at = now;
    printed->shared = shared;
    TEXT_COPY(printed->prefix, prefix.text);
}

static void print_tables(const json_t *snapshot) {
    slot_rows all = {0}, rest = {0};
    JSON_EACH (slot, json_object_get(snapshot, "slots"))
        VEC_ADD(&all, row_of(slot));
    VEC_KEEP(row, &all, is_named(&row->who));
    struct slot_groups groups = slot_groups_divide(&all);
    VEC_EACH (row, &all)
        if (!row->in_group)
            VEC_ADD(&rest, *row);
    printed_tables[0].whole &= !load_stops(snapshot);
    struct slot_group every = slot_group_of(all.at, all.count);
    struct slot_group ungrouped = {rest.at, rest.count, every.shared};
    /* The startd merges after each ad, so the first table has every row while groups are moved. */
    bool regrouped = false;
    for (size_t i = 0; i < MAX_SLOT_GROUPS; i++)
        regrouped |= !text_equal(prefix_of(groups.at[i]).text, printed_tables[i + 1].prefix);
    print_table(0, regrouped ? every : ungrouped, every, every.shared, snapshot);
    for (size_t i = 0; i < MAX_SLOT_GROUPS; i++)
        print_table(i + 1, groups.at[i], groups.at[i], every.shared, snapshot);
    if (regrouped)
        print_table(0, ungrouped, every, every.shared, snapshot);
    VEC_FREE(&all);
    VEC_FREE(&rest);
}

/* The starter copies this attribute to the job's ad as it stands, so it names its job, and needs an
 * ad for that slot alone. A job that fits gets none, and so keeps the peak of an earlier run. */
static void print_borrower(const json_t *snapshot, const struct target *job) {
    double peak = elastic_peak_mib(job->value);
    bool exceeded = peak * MIB > job->value[SLOT_ALLOCATED];
    json_auto_t *loan = exceeded ? facts_load_tag(snapshot, TAG_LOAN, &job->who) : NULL;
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

void slot_ads_print(const json_t *snapshot) {
    print_tables(snapshot);
    JSON_EACH (slot, slots_if_tagged(snapshot, TAG_LOAN)) {
        struct target job = target_from(snapshot, slot);
        if (is_named(&job.who))
            print_borrower(snapshot, &job);
    }
}
