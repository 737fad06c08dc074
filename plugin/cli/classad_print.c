/* Prints the ads of the node and its slots, as docs/machine-ad.md describes them. An attribute that
 * is no longer printed lingers in the startd, so one that has no value is printed as undefined. */
#include "action/elastic.h"
#include "action/pause.h"
#include "action/target.h"
#include "cli/classad.h"
#include "cli/cli.h"
#include "store/marks.h"

struct ad {
    char text[1024 + 2 * FULL_NAME_SIZE + HOLD_REASON_SIZE];
};

struct printed_slot {
    struct identity who;
    double seen_at;      /* The time of day at which this run of the job was first seen. */
    const json_t *entry; /* Its entry in the current snapshot, or NULL once the job has gone. */
    struct ad ad;
};

static struct {
    struct ad node;
    struct advert_pace pace;
    double withheld_mib;
    VEC(struct printed_slot) slots;
} printed;

static void assign(struct ad *ad, const char *name, const char *expression) {
    TEXT_APPEND(ad->text, "%s = %s\n", name, expression ? expression : "undefined");
}

static void assign_figure(struct ad *ad, const char *name, double number, int decimals) {
    assign(ad, name, isfinite(number) ? FORMAT("%.*f", decimals, number) : NULL);
}

/* With no current snapshot there is no boot id, and so no mark from `grow` or `requeue`. */
static json_t *load_mark(const json_t *snapshot, const char *kind, const struct identity *who) {
    return mark_load((struct marks){cli_run_dir(), get_text(snapshot, "boot_id")}, kind, who);
}

/* This much is taken off the node's offer for the jobs that borrow. */
static double withheld_mib(const json_t *snapshot) {
    double borrowed = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct target job = target_from(snapshot, slot);
        double exceeded = job.value[SLOT_EXCEEDED];
        json_auto_t *loan = exceeded > 0 ? load_mark(snapshot, MARK_LOAN, &job.who) : NULL;
        borrowed += loan ? exceeded : 0;
    }
    return elastic_withheld_mib(borrowed);
}

static struct ad node_ad(const struct ad_facts *facts, const json_t *node, double withheld) {
    static const char *const STATES[] = {[MONITOR_STOPPED] = "\"stopped\"",
                                         [MONITOR_STALLED] = "\"stalled\"",
                                         [MONITOR_MEASURING] = "\"measuring\""};
    struct ad ad = {""};
    assign_figure(&ad, "SlotmemAvailable", floor(get_number(node, "available_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemHeadroom", floor(get_number(node, "headroom_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemLeftover", floor(get_number(node, "leftover_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemZombiePressure", get_number(node, "zombie_pressure"), 2);
    assign_figure(&ad, "SlotmemUpdated", get_number(facts->snapshot, "time"), 0);
    assign(&ad, "SlotmemState", STATES[facts->monitor]);
    assign(&ad, "SlotmemHealthy", facts->healthy ? "true" : "false");
    assign(&ad, "SlotmemClosedReason",
           facts->healthy ? NULL : FORMAT("\"%s\"", facts->gate.reason));

    double unallocated = floor(get_number(node, "unallocated_bytes") / MIB);
    assign_figure(&ad, "SlotmemBorrowed", withheld, 0);
    assign_figure(&ad, "SlotmemOffered", withheld > 0 ? unallocated - withheld : NAN, 0);

    json_auto_t *grant = load_mark(facts->current, MARK_GRANT, &(struct identity){0});
    double share = get_number(grant, "factor") - 1;
    bool granted = share > 0 && clock_uptime() < get_number(grant, "until_uptime") &&
                   !pause_is_on(cli_run_dir(), cli_state_dir());
    assign(&ad, "SlotmemGrant",
           granted ? FORMAT("int(max({0, min({MY.Memory * %f, MY.SlotmemHeadroom ?: 0})}))", share)
                   : "0");
    return ad;
}

/* The startd evaluates SlotmemMeasured itself, so a slot's next job never gets this figure. */
static void assign_job_mib(struct ad *ad, const char *name, double bytes) {
    double mib = advert_steady_mib(bytes);
    assign(ad, name,
           isfinite(mib) ? FORMAT("ifThenElse(MY.SlotmemMeasured, %.0f, undefined)", mib) : NULL);
}

static struct ad slot_ad(const json_t *snapshot, const json_t *slot, double seen_at) {
    struct ad ad = {""};
    struct target job = target_from(snapshot, slot);
    /* JobStart tells this run from the next, when a vacated job comes back to its slot. */
    assign(&ad, "SlotmemMeasured",
           slot ? FORMAT("MY.SlotmemState =?= \"measuring\" && MY.GlobalJobId =?= \"%s\" && "
                         "(MY.JobStart <= %.0f) =?= true",
                         job.who.global_job_id, seen_at + 1)
                : "false");
    assign_job_mib(&ad, "SlotmemUsed", get_number(slot, "used_bytes"));
    assign_job_mib(&ad, "SlotmemPeak", get_number(slot, "peak_bytes"));

    char reason[HOLD_REASON_SIZE];
    json_auto_t *stop = slot ? load_mark(snapshot, MARK_STOP, &job.who) : NULL;
    double before = get_number(stop, "started_before");
    double until = get_number(stop, "until");
    bool stops = isfinite(before + until) && elastic_hold_reason(job.value, reason, sizeof reason);
    /* The startd checks the run and the time itself, so a flag that lingers holds nobody. */
    assign(&ad, "SlotmemStop",
           stops
               ? FORMAT("MY.SlotmemMeasured && MY.JobStart < %.0f && time() <= %.0f", before, until)
               : "false");
    assign(&ad, "SlotmemStopReason", stops ? FORMAT("\"%s\"", reason) : NULL);

    /* The starter copies this to the job's ad as it stands, so it names its job. It is left out
     * for a job that fits, which then keeps the peak of an earlier run. */
    double peak = elastic_peak_mib(job.value);
    bool exceeded = peak * MIB > job.value[SLOT_ALLOCATED];
    json_auto_t *loan = exceeded ? load_mark(snapshot, MARK_LOAN, &job.who) : NULL;
    if (loan)
        assign(&ad, "SlotmemPeakUsage",
               FORMAT("ifThenElse(GlobalJobId =?= \"%s\", %.0f, undefined)", job.who.global_job_id,
                      peak));
    return ad;
}

static void note_slot(const json_t *entry, double time) {
    struct identity who = get_identity(entry);
    if (!who.name[0] || !who.global_job_id[0])
        return;
    struct printed_slot *slot =
        VEC_FIND(each, &printed.slots, text_equal(each->who.slot, who.slot));
    if (!slot && !(slot = VEC_PUSH(&printed.slots)))
        return;
    if (!identity_same_run(&slot->who, &who))
        slot->seen_at = time;
    slot->who = who;
    slot->entry = entry;
}

static void print_slots(const json_t *snapshot) {
    JSON_EACH (entry, json_object_get(snapshot, "slots"))
        note_slot(entry, get_number(snapshot, "time"));
    VEC_EACH (slot, &printed.slots) {
        struct ad ad = slot_ad(snapshot, slot->entry, slot->seen_at);
        /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
        if (!text_equal(ad.text, slot->ad.text))
            printf("SlotName = \"%s\"\n%s- %s update:false\n", slot->who.name, ad.text,
                   slot->who.slot);
        slot->ad = ad;
        slot->entry = NULL;
    }
}

bool classad_print_changes(struct ad_facts *facts) {
    double now = clock_uptime();
    classad_learn(facts, now);
    const json_t *node = json_object_get(facts->current, "node");
    double withheld = withheld_mib(facts->current);
    struct ad ad = node_ad(facts, node, withheld);
    bool news = advert_is_news(&printed.pace, (int)facts->monitor * 2 + facts->healthy,
                               get_number(node, "available_bytes"), now);
    /* The negotiator must know what is on offer, or it matches jobs that the startd turns down. */
    news |= withheld != printed.withheld_mib;
    /* Each ad says whether the collector needs it, which overrides STARTD_CRON_AUTOPUBLISH. */
    if (news || !text_equal(ad.text, printed.node.text))
        printf("%s- update:%s\n", ad.text, news ? "true" : "false");
    printed.node = ad;
    printed.withheld_mib = withheld;
    print_slots(facts->current);
    return news;
}
