/* The node as `slotmem status --json` gives it. */
#pragma once

#include "sample/sampler.h"
#include "store/json.h"

#define SNAPSHOT_FILE "snapshot.json"
#define JOBS_JOURNAL "jobs.jsonl"

/* Without `detailed` it has the node and its slots alone, as condor_status shows them to anyone. */
struct builder snapshot_begin(const struct sampler *sampler, bool detailed);

/* The line in the jobs' journal for a job that has concluded. */
json_t *snapshot_ended_job(const struct sampler *sampler, const struct job *job);
