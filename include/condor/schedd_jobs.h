/* The jobs that a schedd has run, as the caller may read them. */
#pragma once

#include "condor/job_ad.h"

/* Visits the jobs in the queue, then those in the history. Returns false, after logging why, if
 * either cannot be read. With a cluster that is not NaN, it may leave out all others. */
bool schedd_read_jobs(double cluster, job_ad_visitor *visit, void *context);
