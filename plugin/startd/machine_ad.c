/* Prints the node's ad, and then those of its slots, as docs/values.md describes them. An
 * attribute that is no longer printed lingers in the startd, so one that has no value is printed as
 * undefined. */
#include "action/pause.h"
#include "loan/elastic.h"
#include "startd/classad.h"
#include "store/paths.h"
#include "store/snapshot.h"

struct ad {
    char text[4096 + OOM_KILLS_TEXT_SIZE];
};

static struct {
    struct ad node;
    struct advert_pace pace, room_pace;
    struct room room;
    double borrowed_mib, withheld_mib;
    bool rules_cleared;
} printed;

/* What jobs borrow is not offered to new ones, nor to the next job on a claim. */
static const char FITS_OFFER[] =
    "ifThenElse(MY.PartitionableSlot =?= true, "
    "TARGET.RequestMemory <= MY.Memory - MY.SlotmemBorrowed, "
    "MY.SlotmemOffered >= ifThenElse(MY.DynamicSlot =?= true || MY.State == \"Claimed\", "
    "0, MY.Memory))";

/* A job that has started since the latest sample is off a partitionable slot's Memory already. */
static const char FITS_ROOM[] =
    "ifThenElse(MY.DynamicSlot =?= true || MY.State == \"Claimed\", "
    "TARGET.RequestMemory <= MY.SlotmemRoomOnClaim, TARGET.RequestMemory <= MY.SlotmemRoom && "
    "(MY.PartitionableSlot =!= true || MY.TotalSlotMemory != MY.TotalMemory || "
    "TARGET.RequestMemory <= MY.Memory - MY.SlotmemMissing))";

static void assign(struct ad *ad, const char *name, const char *expression) {
    TEXT_APPEND(ad->text, "%s = %s\n", name, expression ? expression : "undefined");
}

static void assign_figure(struct ad *ad, const char *name, double number, int decimals) {
    assign(ad, name, isfinite(number) ? FORMAT("%.*f", decimals, number) : NULL);
}

json_t *classad_load_mark(const json_t *snapshot, const char *kind, const struct identity *who) {
    return tag_load((struct tags){paths_run_dir(), get_text(snapshot, "boot_id")}, kind, who);
}

/* This much is taken off the node's offer for the jobs that borrow. */
static double borrowed_mib(const json_t *snapshot) {
    double borrowed = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        double exceeded = get_number(slot, "exceeded_bytes");
        if (!(exceeded > 0))
            continue;
        struct identity who = get_identity(slot);
        json_auto_t *loan = classad_load_mark(snapshot, TAG_LOAN, &who);
        borrowed += loan ? exceeded : 0;
    }
    return elastic_withheld_mib(borrowed);
}

static bool can_refuse(double withheld) {
    return withheld > 0 || isfinite(printed.room.bytes);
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
    /* The slots' ad is merged later, and overrides this in the slots that it serves. */
    assign(&ad, "SlotmemMeasured", "false");
    assign(&ad, "SlotmemHealthy", facts->healthy ? "true" : "false");
    assign(&ad, "SlotmemClosedReason",
           facts->healthy ? NULL : FORMAT("\"%s\"", facts->gate.reason));
    char kills[OOM_KILLS_TEXT_SIZE];
    assign(&ad, "SlotmemOomKills", snapshot_quote_oom_kills(facts->current, kills) ? kills : NULL);

    double unallocated = floor(get_number(node, "unallocated_bytes") / MIB);
    assign_figure(&ad, "SlotmemBorrowed", withheld, 0);
    /* While that is unknown, claims go on as they are, and an idle static slot waits. */
    double offered = isnan(unallocated) ? 0 : unallocated - withheld;
    assign_figure(&ad, "SlotmemOffered", withheld > 0 ? offered : NAN, 0);

    /* Each attribute costs the startd on each poll, so rules that can refuse no job are printed
     * only once, to replace what lingers. */
    double room = floor(printed.room.bytes / MIB);
    if (can_refuse(withheld) || !printed.rules_cleared) {
        assign(&ad, "SlotmemFitsOffer", withheld > 0 ? FITS_OFFER : NULL);
        assign_figure(&ad, "SlotmemRoom", room, 0);
        assign_figure(&ad, "SlotmemRoomOnClaim", floor(printed.room.on_claim_bytes / MIB), 0);
        assign_figure(&ad, "SlotmemMissing", unallocated - room, 0);
        assign(&ad, "SlotmemFitsRoom", isfinite(room) ? FITS_ROOM : NULL);
    }

    json_auto_t *grant = classad_load_mark(facts->current, TAG_GRANT, &(struct identity){0});
    double share = get_number(grant, "factor") - 1;
    bool granted = share > 0 && clock_uptime() < get_number(grant, "until_uptime") &&
                   !pause_is_on(paths_run_dir(), paths_state_dir());
    /* The starter evaluates this against its job where 55-slotmem-grant.conf of version 0.1 is in
     * force, and would add it to the limit. Such loans could add up to more than the node has. */
    assign(&ad, "SlotmemGrant",
           granted ? FORMAT("ifThenElse(isUndefined(TARGET.ClusterId), "
                            "int(max({0, min({MY.Memory * %f, MY.SlotmemHeadroom ?: 0})})), 0)",
                            share)
                   : "0");
    return ad;
}

bool classad_print_changes(struct ad_facts *facts, bool marks_changed) {
    double now = clock_uptime();
    bool jobs_changed = classad_learn(facts, now) || marks_changed;
    const json_t *node = json_object_get(facts->current, "node");
    if (jobs_changed) {
        printed.borrowed_mib = borrowed_mib(facts->current);
        printed.room = classad_room(facts->current);
    }
    double withheld = fmax(printed.borrowed_mib, elastic_withheld_mib(facts->lent_bytes));
    struct ad ad = node_ad(facts, node, withheld);
    bool news = advert_is_news(&printed.pace, (int)facts->monitor * 2 + facts->healthy,
                               get_number(node, "available_bytes"), now);
    /* The negotiator must know what is on offer, or it matches jobs that the startd turns down. */
    news |= withheld != printed.withheld_mib;
    news |=
        advert_is_news(&printed.room_pace, isfinite(printed.room.bytes), printed.room.bytes, now);
    /* Each ad says whether the collector needs it, which overrides STARTD_CRON_AUTOPUBLISH. */
    if (news || !text_equal(ad.text, printed.node.text))
        printf("%s- update:%s\n", ad.text, news ? "true" : "false");
    printed.node = ad;
    printed.withheld_mib = withheld;
    printed.rules_cleared = !can_refuse(withheld);
    /* The gate need not wait for the slots' tables to be made. */
    if (fflush(stdout) == 0 && jobs_changed)
        classad_print_slots(facts->current);
    return news;
}

void classad_print_last(const struct ad_facts *facts, double until) {
    struct formatted later = text_formatted("time() > %.0f", until);
    struct ad ad = {""};
    assign(&ad, "SlotmemHealthy",
           !facts->healthy                     ? "false"
           : facts->monitor == MONITOR_STOPPED ? "true"
                                               : later.text);
    assign(&ad, "SlotmemClosedReason",
           facts->healthy ? NULL : FORMAT("\"%s\"", facts->gate.reason));
    assign(&ad, "SlotmemFitsOffer", printed.withheld_mib > 0 ? later.text : NULL);
    assign(&ad, "SlotmemFitsRoom", NULL);
    assign(&ad, "SlotmemOomKills", NULL);
    printf("%s- update:false\n", ad.text);
}
