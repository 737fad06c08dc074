/* The record of one run of a job. Each part names the code that writes it. Times are uptimes. */
#pragma once

#include "account/growth.h"
#include "account/process.h"
#include "account/subject.h"
#include "linux/cgroup.h"

enum { MAX_PROGRAMS = 5, PROGRAM_NAMES_PER_JOB = 16, CGROUP_SIZE = 384 };

enum job_state {
    JOB_RUNNING,
    JOB_ENDING, /* Its starter has just gone, and HTCondor may still be clearing up. */
    JOB_ENDED,
    /* A job that is known from its scratch mounts alone, and may still run. With no starter's
     * PID, the record is no job at all, and holds one user's suspects. */
    JOB_SUSPECT,
};

/* How the job's processes are recognised. sample/judge.c and daemons.c write it. */
struct job_identity {
    uid_t user;
    pid_t startd;
    char execute[256];
    uint64_t mount_namespace;
    double started_at;
    double joined_at; /* When it last gained a process that no other of its processes had forked. */
};

/* What HTCondor says of the job. sample/startd_query.c and endings.c write it. */
struct job_sizes {
    double requested_bytes, allocated_bytes;
    double cpus;       /* 0 if unknown. */
    bool request_told; /* The startd has given a request, though perhaps not a usable one. */
};

/* The latest reading of the job's cgroup. sample/cgroups.c writes it. */
struct job_cgroup {
    char path[CGROUP_SIZE];
    bool readable; /* `memory` is from this sample. */
    struct cgroup_memory memory;
    double read_at;
    /* This job's shared memory, which stays its own when a later job reuses the cgroup. */
    double own_shmem_bytes, own_shmem_before;
};

/* What its processes have held and given back since the previous sample. */
struct spikes {
    double top;          /* The most that one of them is shown to have held. */
    double before, drop; /* The job's earlier used plus that rise; the fall since. */
    double most;         /* The sum of all that they may have given back. */
};

/* sample/memfds.c writes it. */
struct job_memfds {
    double bytes;
    double node_bytes; /* The node's shared memory when they were last searched for. */
    bool ran;          /* A process has run since. */
};

/* What its processes' counters do not show. sample/measure.c and exact.c write it. */
struct job_usage {
    int64_t uncertainty; /* See account/pss.h. */
    bool changed;        /* Its processes have run since the latest exact read. */
    bool read_once;      /* An exact read has returned, or was given up. */
    bool read_overdue;
    double private_shm_bytes; /* Files in a /dev/shm of its own. */
    bool ran, shm_measured;   /* `ran` says that a process has run since /dev/shm was measured. */
    unsigned shm_tries;
    double widely_shared_bytes; /* See sample/exact_shared.h. */
    struct job_memfds memfds;
    struct spikes spikes; /* They are cleared once they are in the peak. */
};

/* A reading of a cgroup, in bytes, as account/peak.h needs it. */
struct peak_mark {
    double highest;            /* The kernel's high-water mark of the next two together. */
    double held, cache, clean; /* `clean` is the part of the cache that is not dirty. */
    double faulted, reclaimed, limit_hits; /* Running totals: see struct cgroup_memory. */
    uint64_t source;                       /* Its stat_inode. */
};

/* The first sample may meet a job before it has taken its memory. */
enum { ENOUGH_SIGHTINGS = 2 };

/* What goes with the value SLOT_PEAK. account/peak.c writes it. */
struct job_peak {
    double upper_bytes; /* The most that the job may have held. Advice must allow for it. */
    bool at_limit;  /* The OOM killer hit it at its own limit, so it needs more than the peak. */
    bool starved;   /* It has stalled, rereading pages that it had no room to keep. */
    bool read_last; /* Its cgroup was read as it emptied. */
    unsigned sightings; /* The samples that met a process of it, up to ENOUGH_SIGHTINGS. */
    double thrashing_seconds;
    double uncharged_bytes; /* Its used, less what its cgroup holds. account/totals.c writes it. */
    /* The previous reading of its cgroup, which is kept when that has gone. */
    uint64_t inode;
    struct peak_mark mark;
    double read_at, limit_bytes, limit_ooms, refaulted_bytes;
};

/* The cgroup of its ssh_to_job sessions. sample/judge.c finds it, and sessions.c reads it. */
struct job_session {
    char path[CGROUP_SIZE]; /* Empty until it has had a session outside its own cgroup. */
    bool readable;
    struct cgroup_memory memory;
    bool past_unseen;     /* This is the first reading of a session that is older than slotmem. */
    struct job_peak peak; /* account/session.c writes it. */
};

/* When and how the job ended. sample/endings.c and oom.c write it. */
struct job_ending {
    double at;
    char how[24];
    double run_seconds; /* As HTCondor counts them. */
    double history_at;  /* The start of the second in which HTCondor says that it ended. */
    double oom_at;
    bool oom_killed;
    bool oom_unplaced; /* The record is only a kill in this slot, which awaits the history. */
    bool concluded;    /* All is known about the end that ever will be. */
    bool oom_notified, journaled, in_users_span;
};

/* Sums over a job's processes and segments, made anew in each sample. */
struct holdings {
    struct pages own;
    struct pages escaped; /* The part of `own` that is outside the job's cgroup. */
    double attached_bytes, unattached_bytes; /* SysV segments. */
    int64_t mapped_anon, largest_anon;       /* The upper and lower bounds of anonymous memory. */
    int64_t mapped_shmem, largest_shmem;
    int64_t table_bytes;
    int64_t rss_bytes;                 /* A shared page counts once for each process. */
    int64_t mapped_all;                /* What an exact read would walk. */
    int64_t unbilled, unread_unbilled; /* Of all forks, and of those that were never read. */
    unsigned live, defunct, unreadable, stuck, exiting, escapes, unread, segments;
};

struct program {
    char name[PROGRAM_SIZE];
    double bytes;
};

struct swap_reading {
    double at;
    double charged_bytes, swapped_in_bytes; /* See struct cgroup_memory. */
    double taken_bytes;                     /* Used and swap together, as the cgroup gave them. */
};

/* See account/swap.h. */
struct job_swap {
    struct swap_reading earlier;
    double certain_bytes; /* Of used and swap together. */
    bool compared;        /* There have been two readings. */
};

/* What account/ computes from the other parts, beside the subject's values. */
struct job_totals {
    struct holdings holds;
    struct growth growth;
    struct job_swap swap;
    double exceeded_since;                     /* NaN while it is within its allocation. */
    struct program programs[MAX_PROGRAMS + 1]; /* The last entry sums the others. */
    size_t program_count;
    char named[PROGRAM_NAMES_PER_JOB][PROGRAM_SIZE];
};

struct job {
    uint32_t serial;
    enum job_state state; /* verdict_on_job() decides it. */
    bool opportunistic;   /* store/tags.c writes it. */
    struct subject subject;
    struct job_identity identity;
    struct job_sizes sizes;
    struct job_cgroup cgroup;
    struct job_session session;
    struct job_usage usage;
    struct job_peak peak;
    struct job_ending ending;
    struct job_totals totals;
};
