#include "condor/queue.h"

#include "base/system.h"

#define TERM "\"(?i)(?<![a-z0-9_.])(?:TARGET[.])?Memory *(>=?) *([0-9]+)(?= *([)]|&&|$))\""
#define PART_OF_TERM(number) "regexps(" TERM ", unparse(Requirements), \"\\" number "\")"

/* The term counts only if the whole is false without it, which it is not under an ||. */
static const char REQUIRED[] =
    "ifThenElse(regexp(" TERM ", unparse(Requirements)) && "
    "eval(replace(" TERM ", unparse(Requirements), \"false\")) =?= false, "
    "int(" PART_OF_TERM("2") ") + int(" PART_OF_TERM("1") " == \">\"), 0)";

/* Makes the rule take the job to have been held since 1970, so that no delay applies. */
static void drop_delay(char *rule) {
    static const char HELD_AT[] = "EnteredCurrentStatus";
    for (char *at = rule; (at = strstr(at, HELD_AT));) {
        memset(at, ' ', strlen(HELD_AT));
        *at = '0';
    }
}

bool queue_read_job(struct condor *condor, const char *id, struct queued_job *out) {
    enum { REQUEST, CPUS, REQUIREMENT, DUE, EVER, AFTER_DELAY, OWN_RELEASE, CELLS };
    char rule[2048];
    char lowered[2048];
    char delay[256];
    char site_rule[8];
    condor_file_setting(condor, "SYSTEM_PERIODIC_RELEASE_Slotmem", rule, sizeof rule);
    condor_file_setting(condor, "SYSTEM_PERIODIC_RELEASE_SlotmemLowered", lowered, sizeof lowered);
    condor_file_setting(condor, "SLOTMEM_RELEASE_DELAY", delay, sizeof delay);
    condor_file_setting(condor, "SYSTEM_PERIODIC_RELEASE", site_rule, sizeof site_rule);
    struct formatted due =
        text_formatted("(%s) || (%s)", rule[0] ? rule : "false", lowered[0] ? lowered : "false");
    struct formatted ever = due;
    drop_delay(ever.text);
    AUTO_FREE char *text = CONDOR_RUN(condor, "condor_q", id, "-af:tV", "int(RequestMemory)",
                                      "RequestCpus", REQUIRED, due.text, ever.text,
                                      FORMAT("EnteredCurrentStatus + (%s)", delay[0] ? delay : "0"),
                                      "!member(unparse(PeriodicRelease), {\"\", \"false\"})");
    char *rest = text;
    char *cell[CELLS];
    if (!ads_row(&rest, cell, CELLS)) {
        if (text)
            TEXT_COPY(condor->problem, "it has just left the queue, so try again");
        return false;
    }
    double release = text_equal(cell[EVER], "true") ? ads_number(cell[AFTER_DELAY]) : NAN;
    *out = (struct queued_job){
        .request_bytes = ads_number(cell[REQUEST]) * MIB,
        .cpus = ads_number(cell[CPUS]),
        .required_bytes = fmax(ads_number(cell[REQUIREMENT]), 0) * MIB,
        .release_wall =
            text_equal(cell[DUE], "true") ? fmin(release, floor(clock_wall())) : release,
        .other_release = text_equal(cell[OWN_RELEASE], "true") ||
                         (site_rule[0] && strcasecmp(site_rule, "false") != 0),
    };
    return true;
}
