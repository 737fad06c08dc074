#include "condor/hold.h"

#include <ctype.h>

/* These are HTCondor's names, from condor_holdcodes.h. */
enum { JOB_POLICY = 3, STARTD_HELD_JOB = 21, SYSTEM_POLICY = 26, JOB_OUT_OF_RESOURCES = 34 };
enum { SUBCODE_MEMORY = 102, SUBCODE_DISK = 104, REASON_SIZE = 1024 };

/* A job that is killed at its limit is reported within this much of it. */
static const double AT_LIMIT_MIB = 2;

/* Drops "Error from slot1_1@HOST: ", since a node may have any name, and what slotmem has added. */
static void trim(char *out, size_t size, const char *reason) {
    const char *end = text_after(reason, "Error from ") ? strstr(reason, ": ") : NULL;
    text_format(out, size, "%s", end ? end + strlen(": ") : reason);
    char *added = strstr(out, HOLD_STAYS);
    if (added)
        *added = '\0';
}

static bool is_in_word(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '-' ||
           character == '@';
}

/* Only whole words count, so a node called himem01 or big-memory-7 does not. */
static bool speaks_of_memory(const char *text) {
    static const char *const WORDS[] = {
        "memory",
        "mem",
        "RAM",
        "RSS",
        "out-of-memory",
        "request_memory",
        "RequestMemory",
        "MemoryUsage",
        "MemoryProvisioned",
        "ImageSize",
        "ResidentSetSize",
        "ResidentSetSize_RAW",
    };
    while (*text) {
        size_t length = 0;
        while (is_in_word(text[length]))
            length++;
        for (size_t i = 0; i < COUNT_OF(WORDS); i++)
            if (strlen(WORDS[i]) == length && !strncasecmp(text, WORDS[i], length))
                return true;
        text += length ? length : 1;
    }
    return false;
}

static struct hold outgrew(enum holder holder, double used, double size) {
    double reached = fmax(used, size);
    return (struct hold){HOLD_OUTGREW, holder, reached > 0 ? reached : NAN, used > 0 ? used : NAN,
                         0};
}

/* "Last measured usage" is seconds old, and from HTCondor 25.7 is the limit itself, so only a peak
 * can show that the job had room. That is believed once, so that an error costs one run. */
static bool had_room(const struct hold_facts *facts, const char *reason, double limit) {
    double peak = text_number_after(reason, "Peak usage");
    if (isnan(peak) && facts->lender_limit_mib == limit)
        peak = facts->peak_mib;
    return peak > 0 && peak < limit - AT_LIMIT_MIB && !(facts->kills > 1);
}

static struct hold of_kill(const struct hold_facts *facts, const char *reason) {
    double limit = text_number_after(reason, "memory limit of ");
    limit = limit > 0 ? limit : facts->slot_mib;
    /* The reason names the slot's size, whatever the job had borrowed. */
    double used = fmax(text_number_after(reason, " usage"), facts->peak_mib);
    if (facts->node_ran_out || (!(used > limit) && had_room(facts, reason, limit)))
        return (struct hold){HOLD_NODE_RAN_OUT, HELD_BY_KERNEL, NAN, NAN, 0};
    return outgrew(HELD_BY_KERNEL, used, limit);
}

/* A rule may have many terms, so its text alone does not show that memory was the true one. */
static struct hold of_rule(const struct hold_facts *facts, const char *reason) {
    bool by_startd = facts->code == STARTD_HELD_JOB;
    enum holder holder = facts->code == JOB_POLICY ? HELD_BY_JOB : HELD_BY_SITE;
    double size = fmin(facts->request_mib, facts->slot_mib);
    /* The rule goes by HTCondor's figure, which can be above the true peak. */
    double used = fmax(facts->peak_mib, facts->resident_mib);
    /* `use POLICY : Hold_If_Memory_Exceeded` compares with the slot, and its hold can overtake the
     * usage that caused it. */
    if (facts->subcode == SUBCODE_MEMORY || strstr(reason, "memory usage exceeded request_memory"))
        return outgrew(holder, used, by_startd ? fmax(facts->slot_mib, size) : size);
    double usage = fmax(facts->memory_usage_mib, by_startd ? facts->peak_mib : NAN);
    bool named = speaks_of_memory(reason);
    if (facts->lowered ? usage > size || named : usage > size && named)
        return outgrew(holder, used, size);
    if (named && isnan(facts->request_mib) && usage > 0 && used > 0)
        return (struct hold){HOLD_OUTGREW, holder, used, used, .if_request_below_mib = usage};
    return (struct hold){HOLD_NOT_MEMORY, holder, NAN, NAN, 0};
}

struct hold hold_meaning(const struct hold_facts *facts) {
    char reason[REASON_SIZE];
    trim(reason, sizeof reason, facts->reason);
    double code = facts->code;
    double used = text_number_after(reason, "slotmem: the job used ");
    if (!isnan(used) && (code == STARTD_HELD_JOB || isnan(code)))
        return outgrew(HELD_BY_SLOTMEM, used,
                       fmax(text_number_after(reason, "was allocated "), facts->peak_mib));
    /* Before HTCondor 24, code 34 has subcode 0 for both memory and disk. */
    if (code == JOB_OUT_OF_RESOURCES && facts->subcode != SUBCODE_DISK &&
        (facts->subcode == SUBCODE_MEMORY || speaks_of_memory(reason)))
        return of_kill(facts, reason);
    if (code == JOB_POLICY || code == STARTD_HELD_JOB || code == SYSTEM_POLICY)
        return of_rule(facts, reason);
    return (struct hold){HOLD_NOT_MEMORY, HELD_BY_OTHER, NAN, NAN, 0};
}

bool hold_triggers_htcondors_retry(double code, double subcode) {
    return (code == STARTD_HELD_JOB || code == JOB_OUT_OF_RESOURCES) && subcode == SUBCODE_MEMORY;
}
