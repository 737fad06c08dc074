/* HTCondor holds a job in the same words whether the kernel killed it at its own limit or because
 * its node ran out. The node knows which, and says so in its ad as SlotmemOomKills. */
#pragma once

#include "condor/job_ad.h"

/* BLAME_OVERCOMMIT is the node's fault too, and the run was opportunistic. */
enum blame { BLAME_NOT_YET, BLAME_JOB, BLAME_NODE, BLAME_OVERCOMMIT };

/* A node has this long after a hold to say what it was. */
enum { BLAME_SECONDS = 10 };

/* Looks for the latest kill in the slot ("slot1_2") between those times, in a list such as
 * "slot1_2:1798286075:node,slot1_5:1798286080:job". */
enum blame blame_find(const char *kills, const char *slot, double from, double until);

/* The same for the MiB that the job had reached, in a list such as "slot1_5:1798286080:257". A
 * borrower can be killed before any sample has told its ad. NaN if there is no such entry. */
double blame_find_peak(const char *peaks, const char *slot, double from, double until);

/* The letter of that slot ("slot1_2@host") in its node's SlotmemBacking, or '-'. */
char blame_ask_backing(struct condor *condor, const char *slot_name);

/* Whether the node's word could change what becomes of the held job. */
bool blame_is_open(const struct job_ad *job);

/* Asks the node on which the held job last ran. One that cannot say gives BLAME_JOB. */
enum blame blame_ask(struct condor *condor, const struct job_ad *job, double *peak_mib);

/* Puts the node's answer into the job. */
void blame_apply(struct job_ad *job, enum blame blame, double peak_mib);
