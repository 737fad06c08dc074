/* Where HTCondor puts its jobs on this node, and which of those places a process is in. */
#pragma once

#include "account/job.h"
#include "condor/ads.h"
#include "sample/pass.h"

struct layout {
    execute_dirs execute;
    bool changed; /* An execute directory is new, so unrelated processes may be a job's. */
};

/* A scratch directory that is mounted in a process's namespace. */
struct scratch {
    struct scratch_mount mount; /* Its starter is 0 if there is none. */
    const char *execute;
    uint64_t namespace;
    bool built_by_root, on_slot_volume;
    uid_t owner;
};

struct job_cgroup_name {
    char path[CGROUP_SIZE]; /* Empty if the process is in none. */
    char slot[SLOT_SIZE];   /* Empty for a Docker container. */
    bool of_session;        /* It holds the slot's ssh_to_job sessions, and not its job. */
};

/* False if memory or descriptors have run out. */
bool layout_add_execute(struct layout *layout, const struct host *host, const char *path);

/* `process` is a descriptor from proc_open(). Returns 0 or a negative errno value. */
int layout_read_scratch(const struct layout *layout, const struct host *host, int process,
                        struct scratch *out);

/* The owner of a running job's scratch directory, which is the user that the job runs as. */
uid_t layout_read_user(struct pass *pass, const struct job *job);

/* These two pass over a cgroup that a user could have made. */
struct job_cgroup_name layout_name_cgroup(const struct layout *layout, struct pass *pass,
                                          const char *path);
struct job_cgroup_name layout_read_cgroup(const struct layout *layout, struct pass *pass,
                                          int process);
