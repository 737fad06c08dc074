#include "condor/slot_offer.h"

#include "base/system.h"
#include "condor/collector.h"
#include "condor/job_match.h"
#include "condor/startd.h"

enum {
    NAME,
    KIND,
    ID,
    STATE,
    OPEN,
    FREE,
    CORES,
    ALL,
    ALL_CORES,
    ADMITS,
    BACKED,
    RAM,
    GUARANTEED,
    OPPORTUNISTIC,
    SPARE_CORES,
    ACCESS_POINTS,
    CELLS
};
enum { ADDRESS = CELLS, CUT }; /* Only from the collector. */

/* These follow the START of 50-slotmem.conf and 50-slotmem-overcommit.conf. */
#define COLUMNS                                                                                    \
    "Name", "SlotType", "SlotID", "State",                                                         \
        ("(State == \"Unclaimed\" || State == \"Backfill\") && Draining =!= true && "              \
         "Start =!= false && (PartitionableSlot =?= true || "                                      \
         "(SlotmemBorrowed > 0 && SlotmemOffered < Memory) =!= true)"),                            \
        ("ifThenElse((PartitionableSlot && SlotmemBorrowed > 0) =?= true, "                        \
         "max({0, Memory - SlotmemBorrowed}), Memory)"),                                           \
        "Cpus", "TotalSlotMemory", "TotalSlotCpus",                                                \
        ("ifThenElse(SLOTMEM_ADMIT_BY_SIZE =?= false || SlotmemRoom is undefined, undefined, "     \
         "max({0, SlotmemRoom}))"),                                                                \
        ("SlotmemBeyondRam =?= true ? undefined : int(real(TotalSlotMemory) / TotalMemory * "      \
         "(SlotmemBacked ?: (0.9 * SlotmemRam)))"),                                                \
        "int(real(TotalSlotMemory) / TotalMemory * SlotmemRam)",                                   \
        ("max({0, min({SlotmemGuaranteedRoom ?: 0, (SlotmemGuaranteedUpTo ?: 0) - "                \
         "TotalSlotMemory + Memory})})"),                                                          \
        ("max({0, (SlotmemOpportunisticUpTo ?: 0) - TotalSlotMemory + Memory})"),                  \
        "SlotmemSpareCpus ?: 0", "SlotmemAccessPoints ?: \"\""

/* Other startds are asked for their rule for this long. The rest are taken to have the default. */
static const double ASKING_SECONDS = 5, STARTD_TIMEOUT_SECONDS = 3;

static bool access_point_agrees(char *names, const struct whole_ad *job) {
    char name[FULL_NAME_SIZE];
    names = ads_unquote(names);
    ads_string(job ? whole_ad_get(job, "GlobalJobId") ?: "" : "", '#', name, sizeof name);
    return job ? text_lists(names, strlen(names), name) : names[0];
}

/* An empty node takes one job of any size that fits in its RAM. */
static void take_overcommit(struct slot_offer *offer, char *const cell[CELLS],
                            const struct offer_query *query) {
    double backed = ads_number(cell[BACKED]) * MIB, ram = ads_number(cell[RAM]) * MIB;
    offer->guaranteed_bytes = offer->opportunistic_bytes = NAN;
    if (!offer->partitionable || isnan(backed + ram))
        return;
    double taken = offer->total_bytes - offer->free_bytes;
    double total = fmin(offer->total_bytes, query->request_bytes > backed ? ram : backed);
    double within = fmax(taken > 0 ? backed - taken : total, 0);
    offer->guaranteed_bytes = fmax(within, ads_number(cell[GUARANTEED]) * MIB);
    bool gives_way = !query->only_guaranteed && query->request_bytes <= backed &&
                     access_point_agrees(cell[ACCESS_POINTS], query->job);
    bool has_cores = offer->free_cpus - query->cpus >= ads_number(cell[SPARE_CORES]);
    offer->opportunistic_bytes = gives_way && has_cores ? ads_number(cell[OPPORTUNISTIC]) * MIB : 0;
    offer->admits_bytes =
        fmin(offer->admits_bytes,
             gives_way ? fmax(within, offer->opportunistic_bytes) : offer->guaranteed_bytes);
    offer->total_bytes = total;
}

static struct slot_offer offer_from(char *const cell[CELLS], const struct offer_query *query) {
    struct slot_offer offer = {
        .partitionable = text_equal(cell[KIND], "\"Partitionable\""),
        .open = text_equal(cell[OPEN], "true"),
        .claimed =
            text_equal(cell[STATE], "\"Claimed\"") || text_equal(cell[STATE], "\"Preempting\""),
        .free_bytes = ads_number(cell[FREE]) * MIB,
        .free_cpus = ads_number(cell[CORES]),
        .total_bytes = ads_number(cell[ALL]) * MIB,
        .total_cpus = ads_number(cell[ALL_CORES]),
        .admits_bytes = ads_number(cell[ADMITS]) * MIB,
        .cut.bytes = NAN,
    };
    ads_string(cell[NAME], '@', offer.slot, sizeof offer.slot);
    const char *node = ads_node_of(ads_unquote(cell[NAME]));
    offer.node_key = text_hash(node, strlen(node));
    take_overcommit(&offer, cell, query);
    return offer;
}

bool slot_offers_of_node(struct condor *startd, const struct offer_query *query) {
    AUTO_FREE char *text =
        STARTD_STATUS(startd, "-constraint", COLLECTOR_OWN_SLOTS, "-af:tV", COLUMNS);
    size_t count = 0;
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS); count++) {
        struct slot_offer offer = offer_from(cell, query);
        if (offer.partitionable && !slot_cut_ask(startd, ads_number(cell[ID]), query->request_bytes,
                                                 query->cpus, &offer.cut))
            return false;
        if (!query->visit(&offer, query->context)) {
            TEXT_COPY(startd->problem, "out of memory");
            return false;
        }
    }
    return count;
}

typedef VEC(uint64_t) slot_keys; /* Sorted hashes of their names. */

struct listing {
    const struct offer_query *query;
    double ask_until;
    slot_keys refuse_now, refuse_empty;
};

static int compare_keys(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool has_key(const slot_keys *keys, uint64_t key) {
    return keys->count && bsearch(&key, keys->at, keys->count, sizeof key, compare_keys);
}

static bool list_refusals(struct condor *collector, const struct job_match *job, double mib,
                          unsigned terms, slot_keys *out) {
    AUTO_FREE char *match = job_match_expression(job, mib, terms);
    AUTO_FREE char *constraint = match ? text_printed(COLLECTOR_OWN_SLOTS " && !%s", match) : NULL;
    TEXT_COPY(collector->problem, "out of memory");
    AUTO_FREE char *names = constraint ? CONDOR_RUN(collector, "condor_status", "-constraint",
                                                    constraint, "-af:V", "Name")
                                       : NULL;
    for (char *rest = names, *name; ads_row(&rest, &name, 1);)
        if (!VEC_ADD(out, text_hash(name, strlen(name))))
            return false;
    VEC_SORT(out, compare_keys);
    return names;
}

static bool take_start(char **cell, void *starts) {
    job_match_add_start(starts, ads_unquote(cell[0]));
    return true;
}

/* The collector matches the job, since a tool gets only those attributes of a slot that it names.
 */
static bool match_job(struct condor *collector, struct listing *listing) {
    static struct slot_starts starts;
    starts.text[0] = '\0';
    if (!collector_slots(collector, CONDOR_WORDS(SLOT_START_TEXT), take_start, &starts))
        return false;
    AUTO_JOB_MATCH job = {0};
    TEXT_COPY(collector->problem, "out of memory");
    if (!job_match_begin(listing->query->job, &starts, &job))
        return false;
    double mib = listing->query->request_bytes / MIB;
    return !job.terms ||
           (list_refusals(collector, &job, mib, job.terms | MATCH_AS_IT_IS, &listing->refuse_now) &&
            list_refusals(collector, &job, mib, job.terms, &listing->refuse_empty));
}

static void find_cut(const struct listing *listing, char **cell, struct slot_cut *cut) {
    if (slot_cut_from(cell + CUT, cut))
        return;
    struct condor startd = {.as_caller = true, .timeout_seconds = STARTD_TIMEOUT_SECONDS};
    text_line(startd.address, sizeof startd.address, ads_unquote(cell[ADDRESS]));
    if (clock_uptime() < listing->ask_until && startd.address[0] == '<')
        slot_cut_ask(&startd, ads_number(cell[ID]), listing->query->request_bytes,
                     listing->query->cpus, cut);
}

static bool visit_slot(char **cell, void *context) {
    const struct listing *listing = context;
    uint64_t key = text_hash(cell[NAME], strlen(cell[NAME]));
    struct slot_offer offer = offer_from(cell, listing->query);
    if (offer.partitionable)
        find_cut(listing, cell, &offer.cut);
    /* HTCondor matches a job at the size that a consumption policy gives it, which may be less. */
    if (!(offer.partitionable && offer.cut.plain_bytes < listing->query->request_bytes)) {
        offer.refuses_now = has_key(&listing->refuse_now, key);
        offer.refuses_empty = has_key(&listing->refuse_empty, key);
    }
    return listing->query->visit(&offer, listing->query->context);
}

bool slot_offers_of_pool(struct condor *collector, const struct offer_query *query) {
    struct listing listing = {.query = query};
    struct slot_cut_columns cut;
    TEXT_COPY(collector->problem, "out of memory");
    bool answered = slot_cut_columns_for(query->request_bytes, query->cpus, &cut) &&
                    (!query->job || match_job(collector, &listing));
    listing.ask_until = clock_uptime() + ASKING_SECONDS;
    answered =
        answered &&
        collector_slots(collector, CONDOR_WORDS(COLUMNS, "MyAddress", SLOT_CUT_EACH_COLUMN(cut)),
                        visit_slot, &listing);
    slot_cut_columns_free(&cut);
    VEC_FREE(&listing.refuse_now);
    VEC_FREE(&listing.refuse_empty);
    return answered;
}
