/* HTCondor's tools cannot match a job at another size than its own. So the job goes to the
 * collector as an ad nested in a constraint, where TARGET is an attribute that names the slot. A
 * nested ad sees the slot's attributes only if eval() has made it, so it is turned into text. */
#include "schedd/pool.h"

#include "base/system.h"
#include "condor/collector.h"

/* A large pool's collector is asked less often, so that this takes a fiftieth of its time at most.
 */
static const double MIN_KEEP_SECONDS = 5, KEEP_PER_SECOND_TAKEN = 50;
enum { MAX_STARTS_LENGTH = 64 << 10, MAX_ANSWERS = 4096 };

/* A startd rounds a request up to 128 MiB, and that must still fit. */
#define SLOT_MIB "ifThenElse(PartitionableSlot =?= true, int(TotalSlotMemory / 128) * 128, Memory)"

/* The slot as it would be with no job in it, and with slotmem's own gate open. */
#define EMPTY_SLOT                                                                                 \
    "Memory = parent.TotalSlotMemory ?: parent.Memory; "                                           \
    "Cpus = parent.TotalSlotCpus ?: parent.Cpus; Disk = parent.TotalSlotDisk ?: parent.Disk; "     \
    "GPUs = parent.TotalSlotGPUs ?: parent.GPUs; SlotmemHealthy = true; SlotmemFitsOffer = true; " \
    "SlotmemFitsRoom = true; SlotmemSlot = self; "

struct node {
    char *name, *address;
};

struct answer {
    uint64_t question;
    int value;
};

static struct {
    double good_until, largest_mib;
    char starts[MAX_STARTS_LENGTH]; /* Each different START, one after the other. */
    VEC(struct node) nodes;
    VEC(struct answer) answers;
} pool;

static bool take_slot(char **cell, void *unused) {
    enum { NAME, SIZE, HAS_SLOTMEM, ADDRESS, START };
    (void)unused;
    pool.largest_mib = fmax(pool.largest_mib, ads_number(cell[SIZE]));
    const char *start = ads_unquote(cell[START]);
    if (!strstr(pool.starts, start))
        TEXT_APPEND(pool.starts, " %s", start);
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

static const char START_TEXT[] = ON_ONE_LINE("unparse(Start)");

static bool refresh(struct condor *condor) {
    double began = clock_uptime();
    if (began < pool.good_until)
        return true;
    VEC_EACH (node, &pool.nodes) {
        free(node->name);
        free(node->address);
    }
    pool.nodes.count = pool.answers.count = 0;
    pool.largest_mib = pool.starts[0] = 0;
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

/* A string that ends in a backslash can be read only at the end of a line. */
static bool is_for_requirements(const char *name, const char *value) {
    size_t length = strlen(value);
    return strcasecmp(name, "RequestMemory") != 0 &&
           !(length > 1 && text_equal(value + length - 2, "\\\""));
}

/* A name that the slot has too would hide the slot's. */
static bool is_for_start(const char *name, const char *value) {
    return is_for_requirements(name, value) &&
           !expression_mentions("Requirements Rank MyType TargetType", name);
}

enum { BY_START = 1, BY_REQUIREMENTS = 2 };

struct job {
    char *for_requirements, *for_start;
    uint64_t kind; /* Jobs of one kind get the same answers. */
    unsigned terms;
};

/* Evaluates a ClassAd string expression in the job's ad, whose closing bracket makes way for it. */
static void print_match(FILE *out, const char *attributes, double mib, const char *text) {
    fprintf(
        out,
        "eval(strcat(\"[" EMPTY_SLOT "SlotmemJob = \", substr(string([%sRequestMemory = %.0f]), "
        "0, -1), \"; TARGET = SlotmemSlot; SlotmemFits = \", %s, \"]].SlotmemJob.SlotmemFits\"))",
        attributes, mib, text);
}

/* START refuses only if it is false, as it may read more of the job than is given here. */
static void print_fit(FILE *out, const struct job *job, double mib) {
    fprintf(out, "(" SLOT_MIB " >= %.0f", mib);
    if (job->terms & BY_REQUIREMENTS) {
        fputs(" && true =?= ", out);
        print_match(out, job->for_requirements, mib, "\"Requirements\"");
    }
    if (job->terms & BY_START) {
        fputs(" && false =!= ", out);
        print_match(out, job->for_start, mib,
                    "\"[TARGET = SlotmemJob; MY = SlotmemSlot; SlotmemStart = \", unparse(Start), "
                    "\"].SlotmemStart\"");
    }
    fputc(')', out);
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
    print_fit(out, job, mib);
    if (!isnan(not_mib)) {
        fputs(" && !", out);
        print_fit(out, job, not_mib);
    }
    AUTO_FREE char *rows = fclose(out)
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
    free(job->for_requirements);
    free(job->for_start);
}

#define AUTO_JOB __attribute__((cleanup(forget))) struct job

static bool describe(struct condor *condor, const struct whole_ad *ad, struct job *out) {
    if (!refresh(condor))
        return false;
    out->for_requirements = whole_ad_mentioned(ad, "Requirements", is_for_requirements);
    out->for_start = whole_ad_mentioned(ad, pool.starts, is_for_start);
    if (!out->for_requirements || !out->for_start) {
        TEXT_COPY(condor->problem, "out of memory");
        return false;
    }
    out->kind = kind_of(ad, out->for_start);
    /* A constraint is one word of a command line, and Linux allows a word 128 KiB. */
    bool fits = strlen(out->for_requirements) + strlen(out->for_start) <= MAX_VALUE_LENGTH;
    out->terms = fits ? BY_START | BY_REQUIREMENTS : 0;
    return true;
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
    if (!settle_terms(condor, &job, present_mib))
        return -1;
    if (!job.terms)
        return 1;
    second.terms = job.terms;
    second.kind = ~second.kind;
    int found = any_slot(condor, &job, mib, NAN);
    return found > 0 ? any_slot(condor, &second, present_mib, NAN) : found;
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
