/* The jobs that a schedd has run, as the caller may read them. */
#pragma once

#include "condor/job_ad.h"

/* Visits the queued jobs that have started, then all in the history. With a cluster that is not
 * NaN, it may leave out all others. Returns how many records were damaged, or -1 after logging why
 * either cannot be read. */
int schedd_read_jobs(double cluster, job_ad_visitor *visit, void *context);
