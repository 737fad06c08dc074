/* The job goes to the collector as an ad nested in a constraint, where TARGET is an attribute that
 * names the slot. A nested ad sees the slot's attributes only if eval() has made it, so it is
 * turned into text. */
#include "condor/job_match.h"

#include "base/file.h"

#define EMPTY_SLOT                                                                                 \
    "Memory = parent.TotalSlotMemory ?: parent.Memory; "                                           \
    "Cpus = parent.TotalSlotCpus ?: parent.Cpus; Disk = parent.TotalSlotDisk ?: parent.Disk; "     \
    "GPUs = parent.TotalSlotGPUs ?: parent.GPUs; "
#define OPEN_GATE "SlotmemHealthy = true; SlotmemFitsOffer = true; SlotmemFitsRoom = true; "

void job_match_add_start(struct slot_starts *starts, const char *start) {
    if (!strstr(starts->text, start))
        TEXT_APPEND(starts->text, " %s", start);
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

void job_match_free(struct job_match *job) {
    free(job->for_requirements);
    free(job->for_start);
}

bool job_match_begin(const struct whole_ad *ad, const struct slot_starts *starts,
                     struct job_match *out) {
    out->for_requirements = whole_ad_mentioned(ad, "Requirements", is_for_requirements);
    out->for_start = whole_ad_mentioned(ad, starts->text, is_for_start);
    if (!out->for_requirements || !out->for_start)
        return false;
    /* A constraint is one word of a command line, and Linux allows a word 128 KiB. */
    bool fits = strlen(out->for_requirements) + strlen(out->for_start) <= MAX_VALUE_LENGTH;
    out->terms = fits ? MATCH_BY_START | MATCH_BY_REQUIREMENTS : 0;
    return true;
}

/* Evaluates a ClassAd string expression in the job's ad, whose closing bracket makes way for it. */
static void print_side(FILE *out, unsigned terms, const char *attributes, double mib,
                       const char *text) {
    fprintf(out,
            "eval(strcat(\"[%s" OPEN_GATE "SlotmemSlot = self; SlotmemJob = \", "
            "substr(string([%sRequestMemory = %.0f]), 0, -1), "
            "\"; TARGET = SlotmemSlot; SlotmemFits = \", %s, \"]].SlotmemJob.SlotmemFits\"))",
            terms & MATCH_AS_IT_IS ? "SlotmemBeyondRam = true; " : EMPTY_SLOT, attributes, mib,
            text);
}

/* START refuses only if it is false, as it may read more of the job than is given here. */
char *job_match_expression(const struct job_match *job, double mib, unsigned terms) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fputs("(true", out);
    if (terms & MATCH_BY_REQUIREMENTS) {
        fputs(" && true =?= ", out);
        print_side(out, terms, job->for_requirements, mib, "\"Requirements\"");
    }
    if (terms & MATCH_BY_START) {
        fputs(" && false =!= ", out);
        print_side(out, terms, job->for_start, mib,
                   "\"[TARGET = SlotmemJob; MY = SlotmemSlot; SlotmemStart = \", unparse(Start), "
                   "\"].SlotmemStart\"");
    }
    fputc(')', out);
    if (!fclose(out))
        return text;
    free(text);
    return NULL;
}
