/* The lender reads the jobs and the node, plans, and sets the kernel's limits. It is the only one
 * that makes or ends a loan, and one thread uses it. */
#pragma once

#include "loan/lender_state.h"

/* Takes over the loans that are stored. Returns 0 or a negative errno value. */
int lender_open(struct lender *lender);

/* Takes over the terms' jobs. */
void lender_set_terms(struct lender *lender, struct terms terms);

/* Call these two in turn. The wait takes a second at most, and ends once `wakeup` is readable. */
void lender_turn(struct lender *lender, double now);
void lender_wait(struct lender *lender, int wakeup);

/* Removes every memory.high. The loans and the scores stay, for the kernel to enforce. */
void lender_close(struct lender *lender);
