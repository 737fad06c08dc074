/* What `slotmem fit` for one node, the same for a pool, and `explain` have in common. */
#pragma once

#include "account/fit_survey.h"
#include "cli/cli.h"

struct fit_survey fit_begin(const struct fit_job *job);

/* Puts the question, the sums and "fits" in the document, and returns the exit status. */
int fit_put_answer(struct builder *out, const struct fit_survey *survey);

/* Adds the answer for the whole pool, and returns the exit status. Without an answer from the
 * collector, it logs why, and the document has no "fits". With the ad of a real job, a slot that
 * does not match it has no room now. */
int fit_pool_put(struct builder *out, const struct fit_job *job, const struct whole_ad *ad);

/* Says what the owner probably meant, if the job gets less than it requires. Empty otherwise. */
struct formatted fit_requirement_note(double required_bytes, double allocated_bytes);

/* The same for the least that the pool's slots would give it. */
struct formatted fit_pool_requirement_note(const json_t *answer);

/* Whether some slot that has no room for the job now will take it once it has. */
bool fit_pool_waits(const json_t *answer);

/* Says in a sentence or two whether such a job can start, and if not, why. */
struct formatted fit_pool_verdict(const json_t *answer);
void fit_pool_print(const json_t *answer);
