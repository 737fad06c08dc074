/* What `explain` on an access point says will become of a job that is idle or held. */
#pragma once

#include "condor/job_needs.h"
#include "sizing/advice.h"
#include "store/json.h"

struct story {
    struct builder out;
    struct job_ad job;
    struct whole_ad ad; /* Empty once it has left the queue, or if it is too large to be read. */
    struct job_needs needs;
    struct advice advice;
    char id[24];
};

/* Adds a paragraph. With "" as its topic, it goes on from the one before. */
void story_say(struct story *story, const char *topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void explain_idle(struct story *story);
void explain_held(struct story *story);
