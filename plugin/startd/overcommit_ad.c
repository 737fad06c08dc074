#include "startd/overcommit_ad.h"

#include "condor/ads.h"

#define WITH_THE_JOB "MY.TotalSlotMemory - MY.Memory + TARGET.RequestMemory"
#define FITS_GUARANTEED                                                                            \
    "(" WITH_THE_JOB                                                                               \
    " <= MY.SlotmemGuaranteedUpTo && TARGET.RequestMemory <= MY.SlotmemGuaranteedRoom)"
#define FITS_OPPORTUNISTIC "(" WITH_THE_JOB " <= MY.SlotmemOpportunisticUpTo)"

/* Only a slot that has all of the node's memory knows what the others have taken. The negotiator
 * leaves guaranteed room to the jobs that need it. The startd takes any job there, since it has
 * replaced the request with a number by then, and may judge the job otherwise. */
// clang-format off
static const char BEYOND_RAM[] =
    "MY.TotalSlotMemory == MY.TotalMemory && TARGET.RequestMemory <= MY.SlotmemBacked && "
    TIME_OF_AD " <= MY.SlotmemLenderUntil && (" FITS_GUARANTEED " ? "
    "MY.LastHeardFrom =?= undefined || " FITS_OPPORTUNISTIC " || !MY.SlotmemMayGiveWay : "
    FITS_OPPORTUNISTIC " && MY.SlotmemMayGiveWay)";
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

void overcommit_ad_append(char *ad, size_t size, const struct overcommit_facts *facts) {
    const struct overcommit_offer *offer = &facts->offer;
    bool ranks = facts->lender_until > 0 && overcommit_ad_is_needed(facts);
    bool offers = facts->lender_is_alive && offer->guaranteed_bytes > 0 && !facts->stands_aside;
    append_mib(ad, size, "SlotmemBacked", facts->stands_aside ? NAN : offer->backed_bytes);
    append_mib(ad, size, "SlotmemGuaranteedUpTo", offers ? offer->guaranteed_bytes : NAN);
    append_mib(ad, size, "SlotmemGuaranteedRoom", offers ? offer->room_bytes : NAN);
    append_mib(ad, size, "SlotmemOpportunisticUpTo", offers ? offer->opportunistic_bytes : NAN);
    /* Until the collector has answered, the startd keeps what an earlier process has told it. */
    if (facts->access_points.known)
        text_append(ad, size, "SlotmemAccessPoints = \"%s\"\n", facts->access_points.names);
    const char *beyond_ram = offers ? BEYOND_RAM : "undefined";
    text_append(ad, size,
                "SlotmemLenderUntil = %s\nSlotmemBacking = %s\nSlotmemBeyondRam = "
                "%s\nSlotmemMayGiveWay = %s",
                ranks ? FORMAT("%.0f", facts->lender_until) : "undefined",
                ranks ? FORMAT("\"%s\"", facts->backing) : "undefined",
                !facts->stands_aside           ? beyond_ram
                : isfinite(facts->aside_until) ? FORMAT(TIME_OF_AD " <= %.0f", facts->aside_until)
                                               : "true",
                offers ? MAY_GIVE_WAY : "undefined");
    if (offers && facts->exempt_owners[0])
        text_append(ad, size, " && regexp(\"^(%s)(@.*)?$\", TARGET.User, \"i\") =?= false",
                    pattern_of(facts->exempt_owners).text);
    text_append(ad, size, "\n");
}
