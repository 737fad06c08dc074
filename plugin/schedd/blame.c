#include "schedd/blame.h"

#include "base/system.h"
#include "schedd/pool.h"

/* The hold follows the kill, but the two machines' clocks may differ a little. */
static const double CLOCK_SLACK_SECONDS = 2;
static const double TIMEOUT_SECONDS = 2, KEEP_SECONDS = 0.15;

/* A job that nothing limits can fill a node before any sample has met it, so a job that is killed
 * again and again is given more after all. */
enum { MAX_BLAMELESS_KILLS = 2 };

/* A node that has just run out may be stalled, and then says nothing for the moment. */
static const char KILLS[] = "ifThenElse(SlotmemState =?= \"stalled\", \"\", "
                            "strcat(SlotmemOomKills, \" \", SlotmemOomPeaks ?: \"\"))";

/* Returns what follows the time in the latest entry that fits, or NULL. A space ends the list. */
static const char *find_entry(const char *list, const char *slot, double from, double until) {
    const char *found = NULL;
    for (const char *entry = list; *entry && *entry != ' ';
         entry += strcspn(entry, ", "), entry += *entry == ',') {
        const char *at = text_after(entry, slot);
        uint64_t time;
        if (at && *at++ == ':' && text_digits(&at, &time) && (double)time >= from &&
            (double)time <= until && *at == ':')
            found = at + 1;
    }
    return found;
}

enum blame blame_find(const char *kills, const char *slot, double from, double until) {
    const char *cause = find_entry(kills, slot, from, until);
    return !cause ? BLAME_NOT_YET : text_after(cause, "node") ? BLAME_NODE : BLAME_JOB;
}

double blame_find_peak(const char *peaks, const char *slot, double from, double until) {
    const char *at = find_entry(peaks, slot, from, until);
    uint64_t mib;
    return at && text_digits(&at, &mib) ? (double)mib : NAN;
}

bool blame_is_open(const struct job_ad *job) {
    return job->status == STATUS_HELD && job->hold.cause == HOLD_OUTGREW &&
           job->hold.holder == HELD_BY_KERNEL && !job->retried && !job->lowered &&
           job->kills - job->retries <= MAX_BLAMELESS_KILLS;
}

enum { LENDER_UNTIL, NOW, BACKING, KILL_LIST, CELLS };

static char backing_of(char *const cell[CELLS], const char *slot_name) {
    const char *letters = text_after(cell[BACKING], "\"") ?: "";
    size_t number = dynamic_slot_number(slot_name);
    if (number >= strcspn(letters, "\""))
        return '-';
    return letters[number];
}

/* With slotmem dead on the node no kill is listed, but the startd keeps the lender's last word. */
static bool may_have_given_way(char *const cell[CELLS], const struct job_ad *job) {
    return !(job->starts > 1) &&
           job->started <= ads_number(cell[LENDER_UNTIL]) + CLOCK_SLACK_SECONDS &&
           strchr("o?", backing_of(cell, job->last_slot));
}

/* A node that runs out may take many jobs at once, and is asked once for them all. */
static struct {
    char node[FULL_NAME_SIZE];
    char *answer;
    double good_until;
    bool slow;
} last;

/* The caller frees the answer. It is NULL if the node has no slotmem, or does not answer. */
static char *ask_node(struct condor *condor, const char *slot_name) {
    /* The owner can write the slot's name, so only an address that the collector has is called. */
    const char *address = slot_name[0] ? pool_address_of(condor, slot_name) : NULL;
    if (!address || address[0] != '<')
        return NULL;
    double began = clock_uptime();
    if (began > last.good_until || !text_equal(last.node, ads_node_of(slot_name))) {
        struct condor hasty = *condor;
        hasty.timeout_seconds = TIMEOUT_SECONDS;
        free(last.answer);
        last.answer = CONDOR_RUN(&hasty, "condor_status", "-direct", address, "-constraint",
                                 "DynamicSlot =!= true", "-limit", "1", "-af:tV",
                                 "SlotmemLenderUntil", "MyCurrentTime", "SlotmemBacking", KILLS);
        last.slow = clock_uptime() - began >= TIMEOUT_SECONDS;
        last.good_until = clock_uptime() + KEEP_SECONDS;
        TEXT_COPY(last.node, ads_node_of(slot_name));
    }
    return strdup(last.answer ?: "");
}

char blame_ask_backing(struct condor *condor, const char *slot_name) {
    AUTO_FREE char *answer = ask_node(condor, slot_name);
    char *rest = answer, *cell[CELLS];
    if (!ads_row(&rest, cell, CELLS))
        return '-';
    return backing_of(cell, slot_name);
}

enum blame blame_ask(struct condor *condor, const struct job_ad *job, double *peak_mib) {
    AUTO_FREE char *answer = ask_node(condor, job->last_slot);
    char *rest = answer, *cell[CELLS];
    if (!ads_row(&rest, cell, CELLS))
        return answer && last.slow ? BLAME_NOT_YET : BLAME_JOB;
    struct formatted slot =
        text_formatted("%.*s", (int)strcspn(job->last_slot, "@"), job->last_slot);
    double until = job->status_since + CLOCK_SLACK_SECONDS,
           waited = clock_wall() - job->status_since;
    const char *kills = text_after(cell[KILL_LIST], "\"");
    const char *peaks = kills ? strchr(kills, ' ') : NULL;
    *peak_mib = peaks ? blame_find_peak(peaks + 1, slot.text, job->started, until) : NAN;
    enum blame blame = kills ? blame_find(kills, slot.text, job->started, until) : BLAME_NOT_YET;
    if (blame != BLAME_NOT_YET)
        return blame == BLAME_NODE && may_have_given_way(cell, job) ? BLAME_OVERCOMMIT : blame;
    if (may_have_given_way(cell, job) &&
        (!kills || ads_number(cell[NOW]) > ads_number(cell[LENDER_UNTIL]) ||
         waited > BLAME_SECONDS - TIMEOUT_SECONDS))
        return BLAME_OVERCOMMIT;
    return kills && waited < BLAME_SECONDS ? BLAME_NOT_YET : BLAME_JOB;
}

void blame_apply(struct job_ad *job, enum blame blame, double peak_mib) {
    job->gave_way = blame == BLAME_OVERCOMMIT;
    if (blame == BLAME_NODE || job->gave_way)
        job_ad_blame_node(job);
    else if (peak_mib > 0)
        job_ad_take_peak(job, peak_mib);
}
