/* Jobs' ads with every attribute, for what only HTCondor can evaluate. That is done by its tools,
 * on a copy, so the schedd does no work for it, and a job can be tried at another size. */
#pragma once

#include "condor/client.h"

/* A longer value reads as `error`, and an ad that is longer in all is passed over. */
enum { MAX_VALUE_LENGTH = 32 << 10, MAX_AD_LENGTH = 512 << 10 };

struct job_id {
    int32_t cluster, proc;
};

int job_id_compare(const void *a, const void *b);

/* A zeroed one is empty. Names are plain words, and values are ClassAd text of one line. */
struct whole_ad {
    char *text; /* Each name and its value, with a NUL after either. */
    size_t length;
};

#define WHOLE_AD_EACH(name, value, ad)                                                             \
    for (const char *name = (ad)->text, *value;                                                    \
         name && name < (ad)->text + (ad)->length && (value = name + strlen(name) + 1);            \
         name = value + strlen(value) + 1)

/* NULL if the ad does not have it. */
const char *whole_ad_get(const struct whole_ad *ad, const char *name);

/* Whether the expression has the name as a word, in any letter case. */
bool expression_mentions(const char *expression, const char *name);

/* "Name = value; " for each wanted attribute that the expression mentions, then for those that
 * these mention, and so on. With no `wanted`, all are. The caller frees it. */
char *whole_ad_mentioned(const struct whole_ad *ad, const char *expression,
                         bool (*wanted)(const char *name, const char *value));

/* A copy in which lines of "Name = value" replace the ad's own. It is empty if memory runs out. */
struct whole_ad whole_ad_with(const struct whole_ad *ad, const char *lines);

/* Reads -long output. The visitor may take the ad over, by zeroing it. False if memory runs out. */
typedef void whole_ad_visitor(struct job_id id, struct whole_ad *ad, void *context);
bool whole_ads_read(FILE *file, whole_ad_visitor *visit, void *context);

/* Runs condor_q with these words. On failure, condor->problem says why. */
bool whole_ads_query(struct condor *condor, const char *const *words, whole_ad_visitor *visit,
                     void *context);

struct trial {
    const struct whole_ad *ad; /* NULL leaves this trial out. */
    char changes[96];          /* Lines of "Name = value" that replace the ad's own. */
    double result;             /* A number from 0 up, where true is 1. NaN for anything else. */
    const char *more[2];       /* Longer texts of such lines, or NULL. */
};

/* Evaluates the expression in each trial's ad. Unless `transforms` is NULL, it names
 * JOB_TRANSFORM_ settings, which are applied first. */
bool whole_ads_evaluate(struct condor *condor, struct trial *trials, size_t count,
                        const char *transforms, const char *expression);
