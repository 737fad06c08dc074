/* The node as `slotmem status --json` gives it. */
#pragma once

#include "sample/sampler.h"
#include "store/json.h"

#define SNAPSHOT_FILE "snapshot.json"
#define JOBS_JOURNAL "jobs.jsonl"

/* Without `detailed` it has the node and its slots alone, as condor_status shows them to anyone. */
struct builder snapshot_begin(const struct sampler *sampler, bool detailed);

/* Only collectd follows the kernel's log, so only its snapshot has these. */
void snapshot_put_oom_kills(struct builder *out, const struct oom_kills *kills);

/* Those as a ClassAd string of SLOT:TIME:CAUSE, or for `peaks` of SLOT:TIME:MIB, with its quotes.
 * False if they are unknown. */
enum { OOM_KILLS_TEXT_SIZE = MAX_OOM_KILLS * (SLOT_SIZE + 20) };
bool snapshot_quote_oom_kills(const json_t *snapshot, bool peaks, char out[OOM_KILLS_TEXT_SIZE]);

/* The line in the jobs' journal for a job that has concluded, which slotmem may have stopped. */
json_t *snapshot_ended_job(const struct sampler *sampler, const struct job *job, bool stopped);
