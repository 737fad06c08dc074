/* Recognises the startd and the starters, and opens a job's record for each starter. */
#pragma once

#include "account/ledger.h"
#include "sample/layout.h"

/* Sets the process's role. False if that cannot be told yet. */
bool daemons_recognise(struct pass *pass, struct layout *layout, struct ledger *ledger,
                       struct process *process);
