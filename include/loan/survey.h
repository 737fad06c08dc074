/* Reads the jobs' cgroups and the node for the plan. */
#pragma once

#include "loan/table.h"
#include "loan/terms.h"

/* Adds the jobs' cgroups that are new in HTCondor's base cgroup, and marks those that have gone by
 * clearing their inodes. Returns false if the list is not known. */
bool survey_list(loans *all, const struct host *host, const char *jobs_cgroup);

/* Reads one job. -ENOENT, with its inode cleared, once its cgroup has gone. */
int survey_job(struct loan *loan, const struct host *host, double now);

/* Reads every job, and what they could hold in all. Returns what the startd advertises beyond
 * that. */
double survey_all(struct lending *lending, const struct host *host, const char *jobs_cgroup,
                  const struct terms *terms);

/* Reads what is available, and the smallest amount of memory that could run out. */
void survey_node(struct lending *lending, const struct host *host, const char *jobs_cgroup,
                 const struct terms *terms);
