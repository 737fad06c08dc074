#include "condor/queue.h"

#include "base/system.h"

#define TERM "\"(?i)(?<![a-z0-9_.])(?:TARGET[.])?Memory *(>=?) *([0-9]+)(?= *([)]|&&|$))\""
#define PART_OF_TERM(number) "regexps(" TERM ", unparse(Requirements), \"\\" number "\")"

/* The term counts only if the whole is false without it, which it is not under an ||. */
static const char REQUIRED[] =
    "ifThenElse(regexp(" TERM ", unparse(Requirements)) && "
    "eval(replace(" TERM ", unparse(Requirements), \"false\")) =?= false, "
    "int(" PART_OF_TERM("2") ") + int(" PART_OF_TERM("1") " == \">\"), 0)";

bool queue_read_job(struct condor *condor, const char *id, struct queued_job *out) {
    enum { REQUEST, CPUS, REQUIREMENT, OWN_RELEASE, CELLS };
    char site_rule[8];
    condor_file_setting(condor, "SYSTEM_PERIODIC_RELEASE", site_rule, sizeof site_rule);
    AUTO_FREE char *text =
        CONDOR_RUN(condor, "condor_q", id, "-af:tV", "int(RequestMemory)", "RequestCpus", REQUIRED,
                   "!member(unparse(PeriodicRelease), {\"\", \"false\"})");
    char *rest = text;
    char *cell[CELLS];
    if (!ads_row(&rest, cell, CELLS)) {
        if (text)
            TEXT_COPY(condor->problem, "it has just left the queue, so try again");
        return false;
    }
    *out = (struct queued_job){
        .request_bytes = ads_number(cell[REQUEST]) * MIB,
        .cpus = ads_number(cell[CPUS]),
        .required_bytes = fmax(ads_number(cell[REQUIREMENT]), 0) * MIB,
        .other_release = text_equal(cell[OWN_RELEASE], "true") ||
                         (site_rule[0] && strcasecmp(site_rule, "false") != 0),
    };
    return true;
}
