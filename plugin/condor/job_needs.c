#include "condor/job_needs.h"

#include "base/file.h"

/* N may be a product, as in 2.5 * 1024. */
#define TERM                                                                                       \
    "\"(?i)(?<![a-z0-9_.])(?:TARGET[.])?Memory *(>=?) *([0-9][0-9.E+]*(?: *[*] *[0-9][0-9.E+]*)*)" \
    "(?= *([)]|&&|$))\""
#define PART_OF_TERM(number) "regexps(" TERM ", unparse(Requirements), \"\\" number "\")"
#define WITH_TERM(value) "eval(replace(" TERM ", unparse(Requirements), \"" value "\"))"

/* The term counts only if it alone makes the whole false, which it does not under an ||. */
const char JOB_REQUIRED_MEMORY[] =
    "ifThenElse(regexp(" TERM
    ", unparse(Requirements)) && " WITH_TERM("false") " =?= false && " WITH_TERM(
        "true") " =!= false, "
                "int(eval(" PART_OF_TERM("2") ")) + int(" PART_OF_TERM("1") " == \">\"), 0)";

/* Without a slot, such an expression gives its fallback, or nothing. */
static bool reads_slot(const struct whole_ad *ad, const char *name, double value) {
    AUTO_FREE char *read = whole_ad_mentioned(ad, name, NULL);
    return whole_ad_get(ad, name) && (isnan(value) || !read || expression_mentions(read, "TARGET"));
}

bool job_needs_read(struct condor *condor, const struct whole_ad *ad, struct job_needs *out) {
    enum { MEMORY, CPUS, REQUIRED, SECOND_START, QUESTIONS };
    struct trial trials[QUESTIONS] = {{0}};
    for (size_t i = 0; i < QUESTIONS; i++)
        trials[i].ad = ad->text ? ad : NULL;
    if (!whole_ads_evaluate(condor, trials, QUESTIONS, NULL,
                            FORMAT("ifThenElse(SlotmemTrial == %d, RequestMemory, "
                                   "ifThenElse(SlotmemTrial == %d, RequestCpus, "
                                   "ifThenElse(SlotmemTrial == %d, %s, %s)))",
                                   MEMORY, CPUS, REQUIRED, JOB_REQUIRED_MEMORY,
                                   MAY_BE_CUT_SHORT("MY"))))
        return false;
    bool memory_varies = reads_slot(ad, "RequestMemory", trials[MEMORY].result);
    bool cpus_vary = reads_slot(ad, "RequestCpus", trials[CPUS].result);
    *out = (struct job_needs){
        .request_bytes = memory_varies ? NAN : trials[MEMORY].result * MIB,
        .cpus = cpus_vary || !ad->text ? NAN : fmax(trials[CPUS].result, 1),
        .required_bytes = fmax(trials[REQUIRED].result, 0) * MIB,
        .may_be_cut_short = trials[SECOND_START].result == 1,
        .depends_on_slot = memory_varies || cpus_vary,
    };
    return true;
}
