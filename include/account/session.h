/* The part of a job that is in the cgroup of its ssh_to_job sessions, under a limit of its own. */
#pragma once

#include "account/job.h"

/* Adds it to the job's values and its peak. Returns the RAM that was added. */
double session_add(struct job *job, double now);
