#include "schedd/pool.h"

#include "base/system.h"
#include "condor/job_match.h"

/* A large pool's collector is asked less often, so that this takes a fiftieth of its time at most.
 */
static const double MIN_KEEP_SECONDS = 5, KEEP_PER_SECOND_TAKEN = 50;
enum { MAX_ANSWERS = 4096 };

/* A startd rounds a request up to 128 MiB, and that must still fit. */
#define SLOT_MIB "ifThenElse(PartitionableSlot =?= true, int(TotalSlotMemory / 128) * 128, Memory)"

struct node {
    char *name, *address;
};

struct answer {
    uint64_t question;
    int value;
};

static struct {
    double good_until, largest_mib;
    struct slot_starts starts;
    VEC(struct node) nodes;
    VEC(struct answer) answers;
} pool;

static bool take_slot(char **cell, void *unused) {
    enum { NAME, SIZE, HAS_SLOTMEM, ADDRESS, START };
    (void)unused;
    pool.largest_mib = fmax(pool.largest_mib, ads_number(cell[SIZE]));
    job_match_add_start(&pool.starts, ads_unquote(cell[START]));
    const char *name = ads_node_of(ads_unquote(cell[NAME]));
    bool known = pool.nodes.count && text_equal(pool.nodes.at[pool.nodes.count - 1].name, name);
    if (known || !text_equal(cell[HAS_SLOTMEM], "true"))
        return true;
    struct node node = {strdup(name), strdup(ads_unquote(cell[ADDRESS]))};
    if (node.name && node.address && VEC_ADD(&pool.nodes, node))
        return true;
    free(node.name);
    free(node.address);
    return false;
}

static const char START_TEXT[] = SLOT_START_TEXT;

static bool refresh(struct condor *condor) {
    double began = clock_uptime();
    if (began < pool.good_until)
        return true;
    VEC_EACH (node, &pool.nodes) {
        free(node->name);
        free(node->address);
    }
    pool.nodes.count = pool.answers.count = 0;
    pool.largest_mib = pool.starts.text[0] = 0;
    if (!collector_slots(
            condor,
            CONDOR_WORDS("Name", SLOT_MIB, "isString(SlotmemState)", "MyAddress", START_TEXT),
            take_slot, NULL) &&
        !text_equal(condor->problem, COLLECTOR_KNOWS_NO_SLOT))
        return false;
    double now = clock_uptime();
    pool.good_until = now + fmax(MIN_KEEP_SECONDS, KEEP_PER_SECOND_TAKEN * (now - began));
    return true;
}

double pool_largest_slot_mib(struct condor *condor) {
    return refresh(condor) ? pool.largest_mib : NAN;
}

const char *pool_address_of(struct condor *condor, const char *slot_name) {
    const struct node *node =
        refresh(condor)
            ? VEC_FIND(each, &pool.nodes, !strcasecmp(each->name, ads_node_of(slot_name)))
            : NULL;
    return node ? node->address : NULL;
}

struct job {
    struct job_match match;
    uint64_t kind; /* Jobs of one kind get the same answers. */
    unsigned terms;
};

/* False if memory has run out. */
static bool print_fit(FILE *out, const struct job *job, double mib) {
    AUTO_FREE char *match = job_match_expression(&job->match, mib, job->terms);
    return match && fprintf(out, "(" SLOT_MIB " >= %.0f && %s)", mib, match) > 0;
}

static const struct answer *recall(uint64_t question) {
    return VEC_FIND(each, &pool.answers, each->question == question);
}

static int remember(uint64_t question, int value) {
    if (pool.answers.count < MAX_ANSWERS)
        VEC_ADD(&pool.answers, (struct answer){question, value});
    return value;
}

/* Whether some slot could run the job at `mib`, and could not at `not_mib` unless that is NaN. */
static int any_slot(struct condor *condor, const struct job *job, double mib, double not_mib) {
    const double parts[] = {job->terms, mib, fmax(not_mib, -1)};
    uint64_t question = job->kind ^ text_hash((const char *)parts, sizeof parts);
    const struct answer *known = recall(question);
    if (known)
        return known->value;
    AUTO_FREE char *constraint = NULL;
    size_t length;
    FILE *out = open_memstream(&constraint, &length);
    TEXT_COPY(condor->problem, "out of memory");
    if (!out)
        return -1;
    fputs(COLLECTOR_OWN_SLOTS " && ", out);
    bool whole = print_fit(out, job, mib);
    if (!isnan(not_mib)) {
        fputs(" && !", out);
        whole &= print_fit(out, job, not_mib);
    }
    AUTO_FREE char *rows = fclose(out) || !whole
                               ? NULL
                               : CONDOR_RUN(condor, "condor_status", "-limit", "1", "-constraint",
                                            constraint, "-af", "isString(Name)");
    return rows ? remember(question, strstr(rows, "true") != NULL) : -1;
}

/* Drops the terms that no slot meets even at the job's present size. False on failure. */
static bool settle_terms(struct condor *condor, struct job *job, double present_mib) {
    const struct answer *known = recall(job->kind);
    if (known) {
        job->terms &= (unsigned)known->value;
        return true;
    }
    int found = 0;
    while (job->terms && !(found = any_slot(condor, job, present_mib, NAN)))
        job->terms >>= 1;
    return found >= 0 && remember(job->kind, (int)job->terms) >= 0;
}

/* What else its requirements read, such as its disk or its last node, differs from job to job, and
 * hardly ever decides how large a slot it can have. */
static uint64_t kind_of(const struct whole_ad *ad, const char *for_start) {
    uint64_t parts[5] = {text_hash(for_start, strlen(for_start))};
    const char *const names[] = {"Requirements", "RequestCpus", "RequestGPUs", "User"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = whole_ad_get(ad, names[i]) ?: "";
        parts[i + 1] = text_hash(value, strlen(value));
    }
    return text_hash((const char *)parts, sizeof parts);
}

static void forget(struct job *job) {
    job_match_free(&job->match);
}

#define AUTO_JOB __attribute__((cleanup(forget))) struct job

static bool describe(struct condor *condor, const struct whole_ad *ad, struct job *out) {
    if (!refresh(condor))
        return false;
    if (!job_match_begin(ad, &pool.starts, &out->match)) {
        TEXT_COPY(condor->problem, "out of memory");
        return false;
    }
    out->kind = kind_of(ad, out->match.for_start);
    out->terms = out->match.terms;
    return true;
}

static int could_run_both(struct condor *condor, const struct job *first, const struct job *second,
                          double present_mib, double mib) {
    int found = any_slot(condor, first, mib, NAN);
    return found > 0 ? any_slot(condor, second, present_mib, NAN) : found;
}

int pool_could_run_twice(struct condor *condor, const struct whole_ad *first,
                         const struct whole_ad *again, double present_mib, double mib) {
    AUTO_JOB job = {0};
    AUTO_JOB second = {0};
    if (!describe(condor, first, &job) || !describe(condor, again, &second))
        return -1;
    /* Nothing is known of the slots if the job is too long to ask about. */
    if (!job.terms)
        return 0;
    second.kind = ~second.kind;
    int could = could_run_both(condor, &job, &second, present_mib, mib);
    if (could)
        return could;
    /* A no may be due to something that this job waits for, so it is asked about by itself. */
    job.kind += text_hash(job.match.for_requirements, strlen(job.match.for_requirements));
    if (!settle_terms(condor, &job, present_mib))
        return -1;
    second.kind = ~job.kind;
    second.terms = job.terms;
    return job.terms ? could_run_both(condor, &job, &second, present_mib, mib) : 1;
}

int pool_could_run(struct condor *condor, const struct whole_ad *ad, enum pool_test test,
                   double present_mib, double mib) {
    AUTO_JOB job = {0};
    if (!describe(condor, ad, &job))
        return -1;
    /* Most jobs fit as they are asked about, and then one call is enough. */
    int fits = test == POOL_SOME_SLOT && !recall(job.kind) ? any_slot(condor, &job, mib, NAN) : 0;
    if (fits)
        return fits;
    if (!settle_terms(condor, &job, present_mib))
        return -1;
    if (test == POOL_SOME_SLOT)
        return any_slot(condor, &job, mib, NAN);
    int found = any_slot(condor, &job, present_mib, mib);
    return found < 0 ? -1 : !found;
}
