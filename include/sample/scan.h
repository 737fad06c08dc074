/* Finds the processes that are new, changed or gone. */
#pragma once

#include "account/ledger.h"
#include "linux/proc.h"
#include "sample/pass.h"

struct scan {
    proc_entries listing;
    bool said_hidden;
};

/* Processes that have gone stay in the ledger, marked so, for the rest of the sample. */
void scan_processes(struct scan *scan, struct pass *pass, struct ledger *ledger);

/* Opens the process, or one of its live threads, if it is still the same process. */
int scan_open(int proc, const struct process *process);
