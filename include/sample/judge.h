/* Collects the facts on jobs and processes, and records the verdicts of account/verdict.c. */
#pragma once

#include "account/ledger.h"
#include "account/verdict.h"
#include "sample/layout.h"

/* Judges the jobs, then the processes that are new or whose job or user has changed. */
void judge_all(struct pass *pass, struct layout *layout, struct ledger *ledger);

/* Judges an unrelated process again, whose environment names a scratch directory. */
void judge_hinted(struct pass *pass, struct ledger *ledger, struct process *process);

/* The facts that every process or segment of this job shares. The job may be NULL. */
struct process_facts judge_facts_of(const struct job *job, uid_t uid);
