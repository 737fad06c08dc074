/* What setup asks of HTCondor and of the running slotmem. Each sets the plan's problem if it fails.
 */
#pragma once

#include "setup/plan.h"

bool step_reconfigure_condor(struct plan *plan);
bool step_restore_requests(struct plan *plan);
bool step_check_no_loans(struct plan *plan);

/* Cancels slotmem's drain and undoes self-healing's close of the gate. */
bool step_reopen_node(struct plan *plan);
