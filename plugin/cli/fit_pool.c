/* `slotmem fit --pool`. Slots that treat the job alike share a row, since a pool has thousands. */
#include "cli/fit.h"
#include "condor/collector.h"

enum { STATE = FIT_CELLS, ADDRESS, HAS_POLICY, MUST_ROUND, ROUNDED, RULE };

/* 50-slotmem.conf advertises the startd's setting. A consumption policy is in the ad anyway. */
#define HAS_POLICY_OF_SLOT "unparse(ConsumptionMemory) != \"\""
#define RULE_OF_SLOT                                                                               \
    "ifThenElse(" HAS_POLICY_OF_SLOT ", unparse(ConsumptionMemory), "                              \
    "unparse(MODIFY_REQUEST_EXPR_REQUESTMEMORY))"

/* Other startds are asked for their rule for this long. The rest are taken to have the default. */
static const double ASKING_SECONDS = 5, STARTD_TIMEOUT_SECONDS = 3;
static const double DEFAULT_STEP_BYTES = 128 * MIB;

struct kind {
    bool partitionable, assumed;
    struct rounding rounding;
    double allocated_bytes, largest_bytes, slots;
    struct offers sum;
};

struct node {
    uint64_t key;
    bool now, empty;
};

struct survey {
    const struct fit_job *job;
    double ask_until;
    VEC(struct kind) kinds;
    VEC(struct node) nodes;
    struct offers sum;
    double largest_bytes, largest_free_bytes, stranded_now_bytes, cut_too_small;
    /* These count the slots that could take the job if they were empty, and cannot now. */
    double closed, busy, short_of_cores, short_of_memory;
};

/* Returns false if the rule had to be assumed. */
static bool find_rounding(const struct survey *survey, char **cell, struct rounding *out,
                          bool *must) {
    *out =
        (struct rounding){"MODIFY_REQUEST_EXPR_REQUESTMEMORY", "", ads_number(cell[ROUNDED]) * MIB};
    *must = text_equal(cell[MUST_ROUND], "true");
    text_line(out->expression, sizeof out->expression, ads_unquote(cell[RULE]));
    if (text_equal(cell[HAS_POLICY], "true"))
        TEXT_COPY(out->setting, "CONSUMPTION_MEMORY");
    if (out->expression[0])
        return true;
    struct condor startd = {.as_caller = true, .timeout_seconds = STARTD_TIMEOUT_SECONDS};
    text_line(startd.address, sizeof startd.address, ads_unquote(cell[ADDRESS]));
    if (clock_uptime() < survey->ask_until && startd.address[0] == '<' &&
        offer_ask_rounding(&startd, survey->job, cell, out, must))
        return true;
    *out = (struct rounding){"MODIFY_REQUEST_EXPR_REQUESTMEMORY", "quantize(RequestMemory,{128})",
                             ceil(survey->job->request_bytes / DEFAULT_STEP_BYTES) *
                                 DEFAULT_STEP_BYTES};
    return false;
}

static bool same_size(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool add_to_kind(struct survey *survey, const struct kind *like, const struct offer *offer) {
    struct kind *kind =
        VEC_FIND(each, &survey->kinds,
                 same_size(each->allocated_bytes, like->allocated_bytes) &&
                     same_size(each->rounding.bytes, like->rounding.bytes) &&
                     each->partitionable == like->partitionable && each->assumed == like->assumed &&
                     text_equal(each->rounding.expression, like->rounding.expression));
    if (!kind && !(kind = VEC_ADD(&survey->kinds, *like)))
        return false;
    kind->slots++;
    kind->largest_bytes = fmax(kind->largest_bytes, offer->all.bytes);
    offers_add(&kind->sum, offer);
    return true;
}

static void count_obstacle(struct survey *survey, const struct offer *offer, const char *state) {
    if (text_equal(state, "\"Claimed\"") || text_equal(state, "\"Preempting\""))
        survey->busy++;
    else if (!offer->open)
        survey->closed++;
    else if (offer->now.stop == FIT_CPUS)
        survey->short_of_cores++;
    else
        survey->short_of_memory++;
}

static bool add_slot(char **cell, void *context) {
    struct survey *survey = context;
    struct kind like = {offer_is_partitionable(cell), .rounding.bytes = NAN};
    bool must = false;
    like.assumed = like.partitionable && !find_rounding(survey, cell, &like.rounding, &must);
    struct offer offer = offer_from(survey->job, cell, &like.rounding, must);
    like.allocated_bytes = offer.empty.slot_bytes;
    offers_add(&survey->sum, &offer);
    survey->largest_bytes = fmax(survey->largest_bytes, offer.all.bytes);
    survey->cut_too_small += offer.empty.jobs == 0 && offer.empty.stop == FIT_REQUIREMENT &&
                             like.partitionable && offer.all.bytes >= survey->job->required_bytes;
    if (offer.open && offer.spare.cpus >= survey->job->cpus)
        survey->largest_free_bytes = fmax(survey->largest_free_bytes, offer.spare.bytes);
    if (offer.open)
        survey->stranded_now_bytes += fmax(offer_stranded(&offer, &offer.now), 0);
    if (offer.empty.jobs > 0 && offer.now.jobs == 0)
        count_obstacle(survey, &offer, cell[STATE]);
    const char *name = ads_node_of(ads_unquote(cell[FIT_NAME]));
    struct node node = {text_hash(name, strlen(name)), offer.now.jobs > 0, offer.empty.jobs > 0};
    return add_to_kind(survey, &like, &offer) && VEC_ADD(&survey->nodes, node);
}

static int compare_nodes(const void *a, const void *b) {
    return ORDER(((const struct node *)a)->key, ((const struct node *)b)->key);
}

static void put_nodes(struct builder *out, struct survey *survey) {
    VEC_SORT(&survey->nodes, compare_nodes);
    double all = 0;
    double now = 0;
    double empty = 0;
    struct node last = {0};
    VEC_EACH (slot, &survey->nodes) {
        if (!all || slot->key != last.key) {
            last = (struct node){.key = slot->key};
            all++;
        }
        now += slot->now && !last.now;
        empty += slot->empty && !last.empty;
        last.now |= slot->now;
        last.empty |= slot->empty;
    }
    put_number(out, "nodes", all);
    put_number(out, "nodes_now", now);
    put_number(out, "nodes_empty", empty);
}

static int compare_kinds(const void *a, const void *b) {
    const struct kind *first = a;
    const struct kind *second = b;
    int order = ORDER(second->sum.jobs_empty, first->sum.jobs_empty);
    return order ? order : ORDER(second->largest_bytes, first->largest_bytes);
}

static json_t *kind_entry(const struct kind *kind) {
    double unknown = kind->sum.unknown ? NAN : 0;
    struct builder out = builder_begin();
    put_text(&out, "kind", kind->partitionable ? "partitionable" : "static");
    put_number(&out, "slots", kind->slots);
    put_number(&out, "largest_bytes", kind->largest_bytes);
    put_number(&out, "allocated_bytes", kind->allocated_bytes);
    put_number(&out, "rounded_bytes", kind->rounding.bytes);
    put_text(&out, "rounding_setting", kind->rounding.setting);
    put_text(&out, "rounding", kind->rounding.expression);
    put_flag(&out, "rounding_assumed", kind->assumed);
    put_number(&out, "jobs_now", kind->sum.jobs_now + unknown);
    put_number(&out, "jobs_empty", kind->sum.jobs_empty + unknown);
    put_number(&out, "stranded_bytes", kind->sum.stranded_bytes + unknown);
    return builder_end(&out);
}

static int put_survey(struct builder *out, struct survey *survey) {
    int status = offers_put(out, survey->job, &survey->sum);
    put_nodes(out, survey);
    put_number(out, "stranded_now_bytes", survey->sum.unknown ? NAN : survey->stranded_now_bytes);
    put_number(out, "largest_bytes", survey->largest_bytes);
    put_number(out, "largest_free_bytes", survey->largest_free_bytes);
    put_number(out, "slots_closed", survey->closed);
    put_number(out, "slots_busy", survey->busy);
    put_number(out, "slots_short_of_memory", survey->short_of_memory);
    put_number(out, "slots_short_of_cores", survey->short_of_cores);
    put_number(out, "slots_cut_too_small", survey->cut_too_small);
    VEC_SORT(&survey->kinds, compare_kinds);
    put_list(out, "kinds");
    VEC_EACH (kind, &survey->kinds)
        put_item(out, "kinds", kind_entry(kind));
    return status;
}

int fit_pool_put(struct builder *out, const struct fit_job *job) {
    /* As in startd_read_rounding(), the rule is evaluated in a job ad nested in the slot's. */
    char rounded[512];
    TEXT_FORMAT(rounded,
                "eval(strcat(\"[RequestMemory = %.0f; RequestCpus = %.0f; SlotmemSize = int(\", "
                "replaceAll(\"(?i)(?<![a-z0-9_])(MY|TARGET)[.]\", " RULE_OF_SLOT ", \"\"), "
                "\")].SlotmemSize\"))",
                job->request_bytes / MIB, job->cpus);
    struct condor condor = condor_as_caller();
    struct survey survey = {job, .ask_until = clock_uptime() + ASKING_SECONDS};
    int status = EXIT_FAILURE;
    if (collector_slots(&condor,
                        CONDOR_WORDS(FIT_COLUMNS, "State", "MyAddress", HAS_POLICY_OF_SLOT,
                                     "MUST_MODIFY_REQUEST_EXPRS", rounded,
                                     ON_ONE_LINE(RULE_OF_SLOT)),
                        add_slot, &survey))
        status = put_survey(out, &survey);
    else
        log_line(LOG_ERR, "cannot ask the collector for its slots: %s", condor.problem);
    VEC_FREE(&survey.kinds);
    VEC_FREE(&survey.nodes);
    return status;
}
