/* The table of loans: stored in the run directory, and checked against each job's cgroup. */
#pragma once

#include "linux/host.h"
#include "loan/plan.h"
#include "store/json.h"

#define LOANS_FILE "loans.json"

/* Adds the loans of that document, which may be NULL. Returns false if memory has run out. */
bool loan_table_read(const json_t *table, loans *out);

/* `unbacked_bytes` is what the startd advertises beyond what the node has, and may be negative. */
json_t *loan_table_document(const loans *all, const char *boot_id, double unbacked_bytes);

/* What the startd must take off its offer so that new jobs leave these loans backed. */
double loan_table_withheld(const loans *all, const json_t *table);

/* Reads the cgroup of every job: of those in the list, in the snapshot, and in HTCondor's base
 * cgroup. Those that have gone are dropped. Returns false if any is unknown. */
bool loan_table_survey(loans *all, const struct host *host, const json_t *snapshot);

/* Opens the loan's cgroup, and never a later one of the same name. */
int loan_open(const struct loan *loan, const struct host *host);
