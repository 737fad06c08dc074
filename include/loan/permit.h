/* A permit is a tag by which `grow` lets one job, or every job, borrow up to a factor of its
 * allocation. It is not yet a loan: the node may never have the memory for one. */
#pragma once

#include "action/policy.h"
#include "action/target.h"
#include "linux/host.h"
#include "store/tags.h"

/* Begins a permit's tag. `action` is the name of the action that gives it, or NULL by hand. */
struct builder permit_begin(struct tags tags, double factor, const char *action);

/* Withdraws the permits of each action that has become a dry run, or has left the config. A job
 * keeps what it has borrowed, and a permit that was given by hand stays. */
void permits_withdraw(struct tags tags, const struct policy *policy);

/* Whether slotmem has raised the job's limit. A job with no limit needs a permit instead, and is on
 * a loan until the node is known to have no headroom. */
bool job_is_on_loan(struct tags tags, const struct host *host, const struct target *job);
