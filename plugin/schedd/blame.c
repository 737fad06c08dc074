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

/* A node that runs out may take many jobs at once, and is asked once for them all. */
static struct {
    char node[FULL_NAME_SIZE];
    char *answer;
    double good_until;
    bool slow;
} last;

enum blame blame_ask(struct condor *condor, const struct job_ad *job, double *peak_mib) {
    /* The owner can write the slot's name, so only an address that the collector has is called. */
    const char *address = job->last_slot[0] ? pool_address_of(condor, job->last_slot) : NULL;
    if (!address || address[0] != '<')
        return BLAME_JOB;
    double began = clock_uptime();
    if (began > last.good_until || !text_equal(last.node, ads_node_of(job->last_slot))) {
        struct condor hasty = *condor;
        hasty.timeout_seconds = TIMEOUT_SECONDS;
        free(last.answer);
        last.answer = CONDOR_RUN(&hasty, "condor_status", "-direct", address, "-constraint",
                                 "DynamicSlot =!= true", "-limit", "1", "-af:V", KILLS);
        last.slow = clock_uptime() - began >= TIMEOUT_SECONDS;
        last.good_until = clock_uptime() + KEEP_SECONDS;
        TEXT_COPY(last.node, ads_node_of(job->last_slot));
    }
    const char *kills = last.answer ? text_after(last.answer, "\"") : NULL;
    if (!kills)
        return last.slow ? BLAME_NOT_YET : BLAME_JOB;
    struct formatted slot =
        text_formatted("%.*s", (int)strcspn(job->last_slot, "@"), job->last_slot);
    double until = job->status_since + CLOCK_SLACK_SECONDS;
    enum blame blame = blame_find(kills, slot.text, job->started, until);
    const char *peaks = strchr(kills, ' ');
    *peak_mib = peaks ? blame_find_peak(peaks + 1, slot.text, job->started, until) : NAN;
    bool recent = clock_wall() - job->status_since < BLAME_SECONDS;
    return blame == BLAME_NOT_YET && !recent ? BLAME_JOB : blame;
}
