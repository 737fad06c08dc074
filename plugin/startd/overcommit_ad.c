#include "startd/overcommit_ad.h"

#include "condor/ads.h"

#define LETTER "substr(MY.SlotmemBacking, MY.DSlotId, 1)"
#define WITH_THE_JOB "MY.TotalSlotMemory - MY.Memory + TARGET.RequestMemory"
#define FITS_GUARANTEED                                                                            \
    "(" WITH_THE_JOB                                                                               \
    " <= MY.SlotmemGuaranteedUpTo && TARGET.RequestMemory <= MY.SlotmemGuaranteedRoom)"
#define FITS_OPPORTUNISTIC                                                                         \
    "(" WITH_THE_JOB " <= MY.SlotmemOpportunisticUpTo && "                                         \
    "MY.Cpus - TARGET.RequestCpus >= (MY.SlotmemSpareCpus ?: 0))"

/* Only a slot that has all of the node's memory knows what the others have taken. Guaranteed room
 * is left to the jobs that need it. */
// clang-format off
static const char BEYOND_RAM[] =
    "MY.TotalSlotMemory == MY.TotalMemory && TARGET.RequestMemory <= MY.SlotmemBacked && "
    TIME_OF_AD " <= MY.SlotmemLenderUntil && (" FITS_GUARANTEED " || " FITS_OPPORTUNISTIC ") && "
    "ifThenElse(MY.SlotmemMayGiveWay, " FITS_OPPORTUNISTIC ", " FITS_GUARANTEED ")";
// clang-format on

/* An image from a registry may be run by Docker, whose containers the lender cannot rank. The
 * subscript keeps the job's name out of the autoclusters. */
// clang-format off
static const char MAY_GIVE_WAY[] =
    ACCESS_POINT_AGREES("TARGET[\"GlobalJobId\"]") " && "
    "(TARGET.WantDockerImage && MY.HasDocker) =!= true && " MAY_BE_CUT_SHORT("TARGET");
// clang-format on

bool overcommit_ad_is_needed(const struct overcommit_facts *facts) {
    return facts->stands_aside || facts->offer.backed_bytes > 0;
}

/* It may match more than the globs do, which only keeps more jobs guaranteed. */
static struct formatted pattern_of(const char *globs) {
    struct formatted out = {""};
    bool whole = true;
    for (const char *at = globs; *at && whole; at++) {
        bool is_set = *at == '[' && strcspn(at, "]") < strcspn(at, " ");
        whole = TEXT_APPEND(out.text, "%s",
                            *at == ' '                                  ? "|"
                            : ads_is_name_character(*at) && *at != '_'  ? FORMAT("%c", *at)
                            : *at == '*' || (*at & 0x80) || *at == '\\' ? ".*"
                                                                        : ".");
        at += is_set ? strcspn(at, "]") : 0;
    }
    return whole && strlen(out.text) < sizeof out.text / 4 ? out : text_formatted(".*");
}

static void append_mib(char *ad, size_t size, const char *name, double bytes) {
    text_append(ad, size, "%s = %s\n", name,
                isfinite(bytes) ? FORMAT("%.0f", floor(bytes / MIB)) : "undefined");
}

static void append_unless_exempt(char *ad, size_t size, const char *globs, const char *name) {
    if (globs[0])
        text_append(ad, size, " && regexp(\"^(%s)(@.*)?$\", %s, \"i\") =?= false",
                    pattern_of(globs).text, name);
}

/* A new job's slot has no name yet, so the first dynamic slot stands for all. */
static void append_may_give_way(char *ad, size_t size, const struct overcommit_facts *facts) {
    text_append(ad, size, "SlotmemMayGiveWay = %s", MAY_GIVE_WAY);
    append_unless_exempt(ad, size, facts->exempt_owners, "TARGET.User");
    append_unless_exempt(
        ad, size, facts->exempt_slots,
        "ifThenElse(MY.PartitionableSlot =?= true, replace(\"@\", MY.Name, \"_1@\"), MY.Name)");
    text_append(ad, size, "\n" REQUEST_MARK " = ifThenElse(%s =?= true, 0, undefined)\n",
                REQUEST_FOLLOWS_USE("TARGET"));
}

/* The startd evicts a job for which this is true. A slot that was cut after the lender's last offer
 * fits in the RAM. WANT_HOLD and KILL are read in the next state, where only the job's start is
 * left to go by. */
static void append_gives_way(char *ad, size_t size, const struct overcommit_facts *facts) {
    text_append(ad, size,
                "SlotmemGivesWay = time() > %.0f && MY.TotalMemory > MY.SlotmemRam && "
                "MY.JobStart <= MY.SlotmemLenderUntil + 60 && (MY.State == \"Preempting\" || "
                "MY.EnteredCurrentState <= MY.SlotmemLenderUntil) && "
                "(MY.JobStart >= %.0f || " LETTER " =?= \"?\"%s) && MY.SlotmemMayGiveWay\n",
                facts->unranked_go_at, facts->ranked_at,
                isfinite(facts->all_go_at)
                    ? FORMAT(" || (" LETTER " =?= \"o\" && time() > %.0f)", facts->all_go_at)
                    : "");
}

void overcommit_ad_append(char *ad, size_t size, const struct overcommit_facts *facts) {
    const struct overcommit_offer *offer = &facts->offer;
    bool ranks = facts->lender_until > 0 && overcommit_ad_is_needed(facts);
    bool has_offered = offer->guaranteed_bytes > 0 && !facts->stands_aside;
    bool offers = has_offered && facts->lender_is_alive;
    append_mib(ad, size, "SlotmemBacked", facts->stands_aside ? NAN : offer->backed_bytes);
    append_mib(ad, size, "SlotmemGuaranteedUpTo", offers ? offer->guaranteed_bytes : NAN);
    append_mib(ad, size, "SlotmemGuaranteedRoom", offers ? offer->room_bytes : NAN);
    append_mib(ad, size, "SlotmemOpportunisticUpTo", offers ? offer->opportunistic_bytes : NAN);
    /* Until the collector has answered, the startd keeps what an earlier process has told it. */
    if (facts->access_points.known)
        text_append(ad, size, "SlotmemAccessPoints = \"%s\"\n", facts->access_points.names);
    const char *beyond_ram = offers ? BEYOND_RAM : "undefined";
    text_append(ad, size, "SlotmemLenderUntil = %s\nSlotmemBacking = %s\nSlotmemBeyondRam = %s\n",
                ranks ? FORMAT("%.0f", facts->lender_until) : "undefined",
                ranks ? FORMAT("\"%s\"", facts->backing) : "undefined",
                !facts->stands_aside           ? beyond_ram
                : isfinite(facts->aside_until) ? FORMAT(TIME_OF_AD " <= %.0f", facts->aside_until)
                                               : "true");
    if (has_offered) {
        append_may_give_way(ad, size, facts);
        append_gives_way(ad, size, facts);
    } else {
        text_append(ad, size,
                    "SlotmemMayGiveWay = undefined\n" REQUEST_MARK
                    " = undefined\nSlotmemGivesWay = undefined\n");
    }
}
