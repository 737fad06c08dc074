/* What a partitionable slot cuts off for a request. The startd first rounds the request, by its
 * MODIFY_REQUEST_EXPR_ settings, and a consumption policy then works on the result. */
#pragma once

#include "condor/client.h"

/* A size is NaN if it depends on more of the job than its memory and cores. */
struct slot_cut {
    char setting[64], expression[512]; /* The rule that has the last word on memory. */
    double bytes, cpus;
    double plain_bytes, plain_cpus; /* Without the rounding, which is all that a match asks for. */
    bool must_round;                /* If false, a job that fits only so gets the plain size. */
    bool assumed;                   /* The rules are not known, and are taken to be the defaults. */
};

/* Asks the startd about the slot with this SlotID. On failure, `problem` says why. */
bool slot_cut_ask(struct condor *startd, double slot_id, double request_bytes, double cpus,
                  struct slot_cut *out);

/* Expressions that give the same from a slot's ad, where 50-slotmem.conf advertises the rules. */
enum { SLOT_CUT_COLUMNS = 7 };
struct slot_cut_columns {
    char *at[SLOT_CUT_COLUMNS];
};
#define SLOT_CUT_EACH_COLUMN(columns)                                                              \
    (columns).at[0], (columns).at[1], (columns).at[2], (columns).at[3], (columns).at[4],           \
        (columns).at[5], (columns).at[6]

/* False if memory has run out. The columns are to be freed either way. */
bool slot_cut_columns_for(double request_bytes, double cpus, struct slot_cut_columns *out);
void slot_cut_columns_free(struct slot_cut_columns *columns);

/* Takes their values. Returns false, with HTCondor's defaults assumed, if the ad has no rule. */
bool slot_cut_from(char *const cell[SLOT_CUT_COLUMNS], struct slot_cut *out);
