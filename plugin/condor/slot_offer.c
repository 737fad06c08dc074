#include "condor/slot_offer.h"

#include "base/system.h"
#include "condor/collector.h"

enum { NAME, KIND, ID, STATE, OPEN, FREE, CORES, ALL, ALL_CORES, ADMITS, CELLS };
enum { ADDRESS = CELLS, HAS_POLICY, MUST_ROUND, ROUNDED, RULE }; /* Only from the collector. */

/* These follow the START of 50-slotmem.conf. */
#define COLUMNS                                                                                    \
    "Name", "SlotType", "SlotID", "State",                                                         \
        ("(State == \"Unclaimed\" || State == \"Backfill\") && Draining =!= true && "              \
         "Start =!= false && (PartitionableSlot =?= true || "                                      \
         "(SlotmemBorrowed > 0 && SlotmemOffered < Memory) =!= true)"),                            \
        ("ifThenElse((PartitionableSlot && SlotmemBorrowed > 0) =?= true, "                        \
         "max({0, Memory - SlotmemBorrowed}), Memory)"),                                           \
        "Cpus", "TotalSlotMemory", "TotalSlotCpus",                                                \
        ("ifThenElse(SLOTMEM_ADMIT_BY_SIZE =?= false || SlotmemRoom is undefined, undefined, "     \
         "max({0, SlotmemRoom}))")

/* 50-slotmem.conf advertises the startd's setting. A consumption policy is in the ad anyway. */
#define HAS_POLICY_OF_SLOT "unparse(ConsumptionMemory) != \"\""
#define RULE_OF_SLOT                                                                               \
    "ifThenElse(" HAS_POLICY_OF_SLOT ", unparse(ConsumptionMemory), "                              \
    "unparse(MODIFY_REQUEST_EXPR_REQUESTMEMORY))"

/* Other startds are asked for their rule for this long. The rest are taken to have the default. */
static const double ASKING_SECONDS = 5, STARTD_TIMEOUT_SECONDS = 3;
static const double DEFAULT_STEP_BYTES = 128 * MIB;

static struct slot_offer offer_from(char *const cell[CELLS]) {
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
        .rounding.bytes = NAN,
    };
    ads_string(cell[NAME], '@', offer.slot, sizeof offer.slot);
    const char *node = ads_node_of(ads_unquote(cell[NAME]));
    offer.node_key = text_hash(node, strlen(node));
    return offer;
}

static bool ask_rounding(struct condor *startd, const struct offer_query *query,
                         char *const cell[CELLS], struct slot_offer *offer) {
    struct setting must;
    if (!startd_read_rounding(startd, ads_number(cell[ID]), query->request_bytes, query->cpus,
                              &offer->rounding) ||
        !startd_read_setting(startd, "MUST_MODIFY_REQUEST_EXPRS", &must))
        return false;
    offer->must_round = !strcasecmp(must.value, "true") ||
                        text_equal(offer->rounding.setting, "CONSUMPTION_MEMORY");
    return true;
}

bool slot_offers_of_node(struct condor *startd, const struct offer_query *query) {
    AUTO_FREE char *text =
        STARTD_STATUS(startd, "-constraint", COLLECTOR_OWN_SLOTS, "-af:tV", COLUMNS);
    size_t count = 0;
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS); count++) {
        struct slot_offer offer = offer_from(cell);
        if (offer.partitionable && !ask_rounding(startd, query, cell, &offer))
            return false;
        if (!query->visit(&offer, query->context)) {
            TEXT_COPY(startd->problem, "out of memory");
            return false;
        }
    }
    return count;
}

struct listing {
    const struct offer_query *query;
    double ask_until;
};

static void find_rounding(const struct listing *listing, char **cell, struct slot_offer *offer) {
    bool has_policy = text_equal(cell[HAS_POLICY], "true");
    struct rounding *rounding = &offer->rounding;
    TEXT_COPY(rounding->setting,
              has_policy ? "CONSUMPTION_MEMORY" : "MODIFY_REQUEST_EXPR_REQUESTMEMORY");
    text_line(rounding->expression, sizeof rounding->expression, ads_unquote(cell[RULE]));
    rounding->bytes = ads_number(cell[ROUNDED]) * MIB;
    offer->must_round = has_policy || text_equal(cell[MUST_ROUND], "true");
    if (rounding->expression[0])
        return;
    struct condor startd = {.as_caller = true, .timeout_seconds = STARTD_TIMEOUT_SECONDS};
    text_line(startd.address, sizeof startd.address, ads_unquote(cell[ADDRESS]));
    if (clock_uptime() < listing->ask_until && startd.address[0] == '<' &&
        ask_rounding(&startd, listing->query, cell, offer))
        return;
    *rounding = (struct rounding){
        "MODIFY_REQUEST_EXPR_REQUESTMEMORY", "quantize(RequestMemory,{128})",
        ceil(listing->query->request_bytes / DEFAULT_STEP_BYTES) * DEFAULT_STEP_BYTES};
    offer->rounding_assumed = true;
}

static bool visit_slot(char **cell, void *context) {
    const struct listing *listing = context;
    struct slot_offer offer = offer_from(cell);
    if (offer.partitionable)
        find_rounding(listing, cell, &offer);
    return listing->query->visit(&offer, listing->query->context);
}

bool slot_offers_of_pool(struct condor *collector, const struct offer_query *query) {
    /* As in startd_read_rounding(), the rule is evaluated in a job ad nested in the slot's. */
    char rounded[512];
    TEXT_FORMAT(rounded,
                "eval(strcat(\"[RequestMemory = %.0f; RequestCpus = %.0f; SlotmemSize = int(\", "
                "replaceAll(\"(?i)(?<![a-z0-9_])(MY|TARGET)[.]\", " RULE_OF_SLOT ", \"\"), "
                "\")].SlotmemSize\"))",
                query->request_bytes / MIB, query->cpus);
    return collector_slots(collector,
                           CONDOR_WORDS(COLUMNS, "MyAddress", HAS_POLICY_OF_SLOT,
                                        "MUST_MODIFY_REQUEST_EXPRS", rounded,
                                        ON_ONE_LINE(RULE_OF_SLOT)),
                           visit_slot, &(struct listing){query, clock_uptime() + ASKING_SECONDS});
}
