/* What `slotmem fit` for one node shares with the same for a pool. */
#pragma once

#include "account/fit.h"
#include "cli/cli.h"

/* Both ask for these first. As in 50-slotmem.conf, what jobs have borrowed is not on offer. */
enum {
    FIT_NAME,
    FIT_KIND,
    FIT_ID,
    FIT_OPEN,
    FIT_FREE,
    FIT_CORES,
    FIT_ALL,
    FIT_ALL_CORES,
    FIT_CELLS
};
#define FIT_COLUMNS                                                                                \
    "Name", "SlotType", "SlotID",                                                                  \
        ("(State == \"Unclaimed\" || State == \"Backfill\") && Draining =!= true && "              \
         "Start =!= false && (PartitionableSlot =?= true || "                                      \
         "(SlotmemBorrowed > 0 && SlotmemOffered < Memory) =!= true)"),                            \
        ("ifThenElse((PartitionableSlot && SlotmemBorrowed > 0) =?= true, "                        \
         "max({0, Memory - SlotmemBorrowed}), Memory)"),                                           \
        "Cpus", "TotalSlotMemory", "TotalSlotCpus"

/* What one slot has for such jobs, as it is and with nothing else in it. */
struct offer {
    struct fit_slot slot;
    bool open;
    struct fit_room spare, all;
    struct fit now, empty;
};

/* The sums leave out unknown slots. */
struct offers {
    double jobs_now, jobs_empty, stranded_bytes;
    bool unknown;
};

bool offer_is_partitionable(char *const cell[FIT_CELLS]);

/* Asks the startd how that slot rounds, and whether it must. */
bool offer_ask_rounding(struct condor *startd, const struct fit_job *job,
                        char *const cell[FIT_CELLS], struct rounding *rounding, bool *must);

struct offer offer_from(const struct fit_job *job, char *const cell[FIT_CELLS],
                        const struct rounding *rounding, bool must_round);

double offer_stranded(const struct offer *offer, const struct fit *fit);
void offers_add(struct offers *sum, const struct offer *offer);

/* Puts the question, the sums and "fits" in the document, and returns the exit status. */
int offers_put(struct builder *out, const struct fit_job *job, const struct offers *sum);

/* Adds the answer for the whole pool, and returns the exit status. Without an answer from the
 * collector, it logs why, and the document has no "fits". */
int fit_pool_put(struct builder *out, const struct fit_job *job);

/* Says in a sentence or two whether such a job can start, and if not, why. */
struct formatted fit_pool_verdict(const json_t *answer);
void fit_pool_print(const json_t *answer);
