/* An attribute that is no longer printed lingers in the startd, so one that has no value is printed
 * as undefined. */
#include "startd/machine_ad.h"

/* Where the kernel gives no guarantee, what jobs borrow is not offered to new ones, nor to the next
 * job on a claim. */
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

static void assign(struct ad_text *ad, const char *name, const char *expression) {
    TEXT_APPEND(ad->text, "%s = %s\n", name, expression ? expression : "undefined");
}

static void assign_figure(struct ad_text *ad, const char *name, double number, int decimals) {
    assign(ad, name, isfinite(number) ? FORMAT("%.*f", decimals, number) : NULL);
}

static void assign_reason(struct ad_text *ad, const struct admission *admission) {
    assign(ad, "SlotmemClosedReason",
           admission->closed_by ? FORMAT("\"%s\"", admission->reason) : NULL);
}

/* HTCondor's own score would put a large job before a borrower in the OOM killer's order. */
static struct formatted offer_rule(const struct facts *facts, double lender_until) {
    struct formatted rule = text_formatted("%s", facts->withheld_mib > 0 ? FITS_OFFER : "true");
    if (facts->largest_mib > 0)
        TEXT_APPEND(rule.text,
                    " && (%sifThenElse(MY.PartitionableSlot =?= true, TARGET.RequestMemory, "
                    "MY.Memory) <= %.0f)",
                    lender_until ? FORMAT(TIME_OF_AD " <= %.0f || ", lender_until) : "",
                    facts->largest_mib);
    return rule;
}

static bool has_offer_rule(const struct facts *facts) {
    return facts->withheld_mib > 0 || facts->largest_mib > 0;
}

static bool has_rare_attributes(const struct facts *facts) {
    return has_offer_rule(facts) || isfinite(facts->room.bytes) || facts->lent_mib > 0 ||
           overcommit_ad_is_needed(&facts->overcommit) ||
           json_array_size(json_object_get(facts->current, "recent_oom_kills"));
}

static struct ad_text compose(const struct facts *facts, bool rare_cleared) {
    static const char *const STATES[] = {[MONITOR_STOPPED] = "\"stopped\"",
                                         [MONITOR_STALLED] = "\"stalled\"",
                                         [MONITOR_MEASURING] = "\"measuring\""};
    const json_t *node = json_object_get(facts->current, "node");
    const struct admission *admission = &facts->admission;
    double withheld = facts->withheld_mib;
    struct ad_text ad = {""};
    assign_figure(&ad, "SlotmemAvailable", floor(get_number(node, "available_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemHeadroom", floor(get_number(node, "headroom_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemLeftover", floor(get_number(node, "leftover_bytes") / MIB), 0);
    assign_figure(&ad, "SlotmemZombiePressure", get_number(node, "zombie_pressure"), 2);
    assign_figure(&ad, "SlotmemUpdated", get_number(facts->snapshot, "time"), 0);
    assign(&ad, "SlotmemState", STATES[admission->monitor]);
    /* The slots' ad is merged later, and overrides this in the slots that it serves. */
    assign(&ad, "SlotmemMeasured", "false");
    assign(&ad, "SlotmemHealthy", admission->closed_by ? "false" : "true");
    assign_reason(&ad, admission);
    char kills[OOM_KILLS_TEXT_SIZE];
    assign(&ad, "SlotmemOomKills",
           snapshot_quote_oom_kills(facts->current, false, kills) ? kills : NULL);

    double unallocated = floor(get_number(node, "unallocated_bytes") / MIB);
    assign_figure(&ad, "SlotmemBorrowed", withheld, 0);
    /* While that is unknown, claims go on as they are, and an idle static slot waits. */
    double offered = isnan(unallocated) ? 0 : unallocated - withheld;

    /* Each attribute costs the startd on each poll, so those that have nothing to say are printed
     * only once, to replace what lingers. */
    double room = floor(facts->room.bytes / MIB);
    if (has_rare_attributes(facts) || !rare_cleared) {
        assign(&ad, "SlotmemOomPeaks",
               snapshot_quote_oom_kills(facts->current, true, kills) ? kills : NULL);
        assign_figure(&ad, "SlotmemLent", facts->lent_mib > 0 ? facts->lent_mib : NAN, 0);
        assign_figure(&ad, "SlotmemOffered", withheld > 0 ? offered : NAN, 0);
        assign(&ad, "SlotmemFitsOffer",
               has_offer_rule(facts) ? offer_rule(facts, facts->lender_until).text : NULL);
        assign_figure(&ad, "SlotmemRoom", room, 0);
        assign_figure(&ad, "SlotmemRoomOnClaim", floor(facts->room.on_claim_bytes / MIB), 0);
        assign_figure(&ad, "SlotmemMissing", unallocated - room, 0);
        assign(&ad, "SlotmemFitsRoom", isfinite(room) ? FITS_ROOM : NULL);
        overcommit_ad_append(ad.text, sizeof ad.text, &facts->overcommit);
    }
    return ad;
}

/* The negotiator matches by the collector's copy, and the startd then decides by its own. */
static bool overcommit_is_due(struct machine_ad *ad, const struct facts *facts, double now) {
    const struct overcommit_facts *it = &facts->overcommit;
    int state = it->stands_aside + 2 * (it->lender_is_alive && it->offer.guaranteed_bytes > 0) +
                4 * (int)strlen(it->access_points.names);
    double allocated = get_number(json_object_get(facts->current, "node"), "allocated_bytes");
    size_t slots = json_array_size(json_object_get(facts->current, "slots"));
    bool due = advert_offer_is_due(&ad->guaranteed_pace, state, it->offer.room_bytes, slots, now);
    return advert_offer_is_due(&ad->opportunistic_pace, state,
                               fmax(it->offer.opportunistic_bytes - allocated, 0), slots, now) ||
           due;
}

enum ad_audience machine_ad_update(struct machine_ad *ad, const struct facts *facts, double now) {
    struct ad_text next = compose(facts, ad->rare_cleared);
    int state = (int)facts->admission.monitor * 2 + !facts->admission.closed_by;
    double available = get_number(json_object_get(facts->current, "node"), "available_bytes");
    bool due = advert_is_due(&ad->pace, state, available, now);
    /* The negotiator must know what is on offer, or it matches jobs that the startd turns down. */
    bool refuses_large = facts->largest_mib > 0 && !facts->lender_until;
    due |= facts->withheld_mib != ad->withheld_mib || refuses_large != ad->refuses_large;
    ad->refuses_large = refuses_large;
    due |= advert_is_due(&ad->room_pace, isfinite(facts->room.bytes), facts->room.bytes, now);
    due |= overcommit_is_due(ad, facts, now);
    bool changed = !text_equal(next.text, ad->latest.text);
    ad->latest = next;
    ad->withheld_mib = facts->withheld_mib;
    ad->rare_cleared = !has_rare_attributes(facts);
    return due ? AD_FOR_COLLECTOR : changed ? AD_FOR_STARTD : AD_FOR_NOBODY;
}

struct ad_text machine_ad_last(const struct facts *facts, double until) {
    const struct admission *admission = &facts->admission;
    struct formatted later = text_formatted("time() > %.0f", until);
    struct ad_text ad = {""};
    assign(&ad, "SlotmemHealthy",
           admission->closed_by == CLOSED_BY_HAND          ? "false"
           : admission->closed_by || admission->may_refuse ? later.text
                                                           : "true");
    assign_reason(&ad, admission);
    assign(&ad, "SlotmemFitsOffer",
           has_offer_rule(facts) ? FORMAT("%s || (%s)", later.text, offer_rule(facts, 0).text)
                                 : NULL);
    assign(&ad, "SlotmemFitsRoom", NULL);
    assign(&ad, "SlotmemRoom", NULL);
    assign(&ad, "SlotmemOomKills", NULL);
    return ad;
}
