/* What the node can lend, and how much each job may borrow. */
#pragma once

#include "loan/lender_state.h"

/* Looks for the watchdog and for a pause. Returns whether either has come or gone. */
bool eligible_check_node(struct lender *lender);

/* Sets the lender's obstacle, and all that the plan takes from the terms. */
void eligible_update(struct lender *lender);
