/* Has the collector match a job with its slots. HTCondor's tools cannot do that at another size
 * than the job's own, nor for a slot as it would be if it were empty. */
#pragma once

#include "condor/collector.h"
#include "condor/whole_ad.h"

/* Each different START of the pool, one after the other. They say what slots read of a job. */
struct slot_starts {
    char text[64 << 10];
};

#define SLOT_START_TEXT ON_ONE_LINE("unparse(Start)")

/* Takes in one slot's value of SLOT_START_TEXT. */
void job_match_add_start(struct slot_starts *starts, const char *start);

/* A slot is taken to be empty unless MATCH_AS_IT_IS is given. slotmem's own gate never counts. */
enum { MATCH_BY_START = 1, MATCH_BY_REQUIREMENTS = 2, MATCH_AS_IT_IS = 4 };

struct job_match {
    char *for_requirements, *for_start; /* The attributes that each side reads. */
    unsigned terms; /* Both sides, or none if the job is too long to ask about. */
};

void job_match_free(struct job_match *job);
#define AUTO_JOB_MATCH __attribute__((cleanup(job_match_free))) struct job_match

/* False if memory has run out. */
bool job_match_begin(const struct whole_ad *ad, const struct slot_starts *starts,
                     struct job_match *out);

/* A term for a constraint on slots: whether they match the job with that request. The caller frees
 * it. NULL if memory has run out. */
char *job_match_expression(const struct job_match *job, double mib, unsigned terms);
