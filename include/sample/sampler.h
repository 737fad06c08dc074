/* One sample: reads Linux and HTCondor into the ledger, and has the values computed. */
#pragma once

#include "sample/availability.h"
#include "sample/cgroups.h"
#include "sample/endings.h"
#include "sample/exact.h"
#include "sample/hints.h"
#include "sample/last_peaks.h"
#include "sample/memfds.h"
#include "sample/oom_kills.h"
#include "sample/scan.h"
#include "sample/segments.h"
#include "sample/startd_query.h"

struct sampler_options {
    const char *root; /* See struct host. */
    double (*uptime)(void);
    struct amount reserve, smallest_request;
    bool patient; /* See struct pass. */
};

extern const struct sampler_options SAMPLER_DEFAULTS;

/* It points into itself, so it must not be moved once it is open. */
struct sampler {
    struct sampler_options options;
    struct host host;
    struct pass pass;
    struct ledger ledger;

    /* What each reader keeps between samples. Only that reader writes it. */
    struct scan scan;
    struct layout layout;
    struct startd_link startd;
    struct hint_search hints;
    struct oom_watch oom;
    struct oom_kills oom_kills;
    struct endings endings;
    struct last_peaks last_peaks;
    struct movement moved;
    struct availability availability;
    cgroup_bases cgroup_bases;
    read_budgets read_budgets;
    struct memfd_search memfds;
    struct shm_listing shm;
    struct task *user_lookup;

    double first_full_look_at;
    bool said_unprivileged, said_shortage, said_names_spent;
};

/* Returns a negative errno value if /proc cannot be opened. */
int sampler_open(struct sampler *sampler, const struct sampler_options *options);
void sampler_close(struct sampler *sampler);

/* `wall` is the time of day. It never fails: what cannot be read is unknown. */
void sampler_run(struct sampler *sampler, double wall);

/* Between samples: reads one running job's cgroup and the node's free memory, and nothing else.
 * Returns the job with its new values, or NULL if it could not be read. */
struct job *sampler_run_job(struct sampler *sampler, uint32_t serial);

/* Between samples: brings `oom_kills` up to date, and nothing else. */
void sampler_run_oom_kills(struct sampler *sampler);

/* For a command: samples until the startd has answered and ended jobs have settled. */
void sampler_run_to_rest(struct sampler *sampler);
