/* The stored table of loans. It outlasts collectd, and never shows less than the kernel allows. */
#pragma once

#include "linux/host.h"
#include "loan/overcommit.h"
#include "loan/plan.h"
#include "store/json.h"

#define LOANS_FILE "loans.json"

struct loan_table {
    char jobs_cgroup[CGROUP_SIZE]; /* HTCondor's base cgroup, or "". */
    /* What the startd advertises beyond what the node has. It may be negative or NaN. */
    double unbacked_bytes;
    /* See scores_largest_unscored(). It is NaN unless the OOM killer's order backs the loans. */
    double largest_unscored_bytes;
    struct overcommit_offer offer; /* Each figure is NaN unless the node makes that offer. */
    loans loans; /* Those with a raised limit or a changed score, for the caller to free. */
};

/* A job's cgroup of which nothing has been read yet. */
struct loan loan_begin(const char *cgroup, uint64_t inode);

/* Opens the loan's cgroup, and never a later one of the same name. */
int loan_open(const struct loan *loan, const struct host *host);

/* Returns false if there is no table, or memory has run out. */
bool loan_table_load(const char *run_dir, const char *boot_id, struct loan_table *out);

/* Leaves out the loans that need no storing. */
json_t *loan_table_document(const struct loan_table *table, const char *boot_id);

/* Version 0.1 froze jobs that waited for a loan, and may have been killed before it thawed them. */
void loan_table_thaw(const char *run_dir, const struct host *host);

/* The job's own limit if the table has it above that, and otherwise NaN. */
double loan_table_own_limit(const char *run_dir, const char *boot_id, uint64_t inode);
