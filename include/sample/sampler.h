/* One sample: reads Linux and HTCondor into the ledger, and has the values computed. */
#pragma once

#include "account/ledger.h"
#include "condor/history.h"
#include "condor/startd.h"
#include "linux/host.h"
#include "linux/proc.h"

struct sampler_options {
    const char *root; /* "" but for fixture trees. */
    struct amount reserve, smallest_request;
    bool patient; /* Wait for slow reads, where a daemon would go on without them. */
};

extern const struct sampler_options SAMPLER_DEFAULTS;

struct startd_link {
    pid_t pid; /* 0 if none runs. */
    uint64_t start_ticks;
    struct task *question;
    struct condor_config config;
    bool config_current; /* It has been read since this startd began, or there is none to read. */
    enum truth answering;
    bool slots_changed; /* Since the latest question began. */
    double asked_at, quiet_seconds, ran_at;
    slot_ads slots;
};

struct cgroup_base {
    char path[CGROUP_SIZE];
};

enum { MAX_LEFT_BEHIND = 32 };

struct sampler {
    struct sampler_options options;
    struct ledger ledger;
    struct host host;
    bool live; /* The real /proc, so that process ids mean something to the kernel. */
    uint64_t samples;
    double first_full_look_at, elapsed;
    double wall;                  /* The time of day at this sample. */
    double patience;              /* How long this sample may still wait for tasks. */
    bool swap_moved, shmem_moved; /* On the whole node, since the previous sample. */
    double shmem_bytes;
    double lazy_pages, lazy_pages_moved_at; /* An unknown count is taken to have moved. */
    int shortage; /* In this sample: descriptors or memory ran out, so its figures are unknown. */
    bool judge_again; /* An execute directory is new, so outsiders may be a job's after all. */
    proc_entries listing;

    struct startd_link startd;
    execute_dirs execute;
    VEC(struct cgroup_base) cgroup_bases;
    struct history_cursor history;
    struct {
        history_entries entries;
        struct history_cursor next;
    } ended; /* Read in this sample, and not yet taken. */
    int oom_log;
    uint64_t oom_sequence;
    double oom_log_read_at, oom_log_drift;
    struct task *naming, *searching, *listing_files;
    struct task *left_behind[MAX_LEFT_BEHIND]; /* NULL where there is room. */
    double files_listed_at, searching_since;
    bool files_wanted; /* A job has ended since /dev/shm was listed. */

    /* What has been logged once. */
    struct {
        bool blind, unprivileged, no_startd, startd_silent, many_startds, names_spent, oom_log,
            shortage, history;
    } said;
};

/* Returns a negative errno value if /proc cannot be opened. */
int sampler_open(struct sampler *sampler, const struct sampler_options *options);
void sampler_close(struct sampler *sampler);

/* `now` is the uptime and `wall` the time of day. Never fails: what cannot be read is unknown. */
void sampler_run(struct sampler *sampler, double now, double wall);

/* For a command: samples until the startd has answered and ended jobs have settled. */
void sampler_run_to_rest(struct sampler *sampler);

/* How a concluded job ended: "exit 0", "signal 9", "oom" or "unknown". */
const char *sampler_job_ending(const struct job *job);
