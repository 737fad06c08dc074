/* All that slotmem knows about the node: its processes, and the jobs that they belong to.
 * The sampler fills it in; the rest of account/ computes the values from it. */
#pragma once

#include "account/growth.h"
#include "account/share.h"
#include "account/subject.h"
#include "base/vec.h"

enum { MAX_PROGRAMS = 5, PROGRAM_NAMES_PER_JOB = 16, PROGRAM_SIZE = 16, CGROUP_SIZE = 384 };

#define UNKNOWN_UID ((uid_t)-1)

/* By which a cgroup's counters may trail the truth. */
#define CGROUP_LAG_BYTES (4 * MIB)

enum standing {
    STANDING_UNJUDGED,
    STANDING_OUTSIDE,
    STANDING_KERNEL,
    STANDING_STARTD,
    STANDING_STARTER,
    STANDING_MEMBER, /* Of a job, running or ended, or of a suspect. */
};

struct process {
    pid_t pid, parent;
    uid_t uid;
    uint32_t job;        /* Its serial, or 0. */
    uint32_t new_faults; /* Since its counters were read. */
    uint64_t start_ticks, inode, cpu_nanoseconds, faults, resident_pages;
    struct share share;
    char name[PROGRAM_SIZE]; /* A label. */
    enum standing standing;
    bool forked : 1;
    bool defunct : 1;
    bool headless : 1; /* Its main thread has exited, and others live. */
    bool unreadable : 1;
    bool denied : 1;   /* The kernel refused an exact read. */
    bool counted : 1;  /* `share` has begun. */
    bool stale : 1;    /* Its counters must be read again. */
    bool searched : 1; /* For the signs that make a suspect. */
    bool ran : 1;      /* Since the previous sample. */
    bool stuck : 1;    /* An exact read of it never returned, and it has not run since. */
    bool via_root : 1; /* It, or an ancestor inside the job, has been root. */
    bool foreign : 1;  /* And it has become some other user: a service that a hook started. */
    bool exiting : 1;  /* It has let go of its memory, or of its files in /proc. */
    bool placed : 1;   /* Its cgroup has been compared with its job's, */
    bool escaped : 1;  /* and it is outside. */
    bool gone : 1;
};

enum job_state {
    JOB_RUNNING,
    JOB_ENDING, /* Its starter has just gone, and HTCondor may still be clearing up. */
    JOB_ENDED,
    JOB_SUSPECT, /* No job: one user's processes that look like a job's, without proof. */
};

struct program {
    char name[PROGRAM_SIZE];
    double bytes;
};

struct job_cgroup {
    char path[CGROUP_SIZE];
    uint64_t inode; /* 0 until it has been read. */
    bool readable;  /* In this sample. */
    double anon_bytes, shmem_bytes, cache_bytes, swap_bytes, limit_bytes, stall_ratio, oom_kills;
    /* This job's shared memory, kept when a later job reuses the cgroup. */
    double own_shmem_bytes;
    double read_at, own_shmem_before; /* The latest reading, and that figure before it. */
};

/* Sums over a job's processes and segments, made anew in each sample. */
struct holdings {
    struct pages own;
    struct pages escaped; /* The part of that outside the job's cgroup, */
    unsigned escapes;     /* in so many processes. */
    double segment_bytes; /* SysV segments that nothing has attached. */
    unsigned live, defunct, unreadable, segments;
    unsigned services; /* Not billed. Without the record, they would pass for leftovers. */
    int64_t mapped_anon, largest_anon;    /* Bounds, from above and below, on anonymous memory. */
    int64_t mapped_all;                   /* What an exact read would walk. */
    double attached_bytes;                /* Its other SysV segments. */
    unsigned stuck, exiting;              /* Of the live. */
    unsigned unread;                      /* Forks, as in account/share.h, */
    int64_t unread_doubt, standing_doubt; /* and the standing doubt of those, and of all. */
};

struct job {
    uint32_t serial;
    enum job_state state;
    struct subject subject;
    uid_t uid;
    pid_t startd;
    char execute[256];
    uint64_t mount_namespace;
    double started_at, ended_at; /* Uptime. */
    double launched_at;          /* When its first process began, after any transfer. */
    double exceeded_since;       /* NaN while it is within its allocation. */
    double private_shm_bytes;    /* Files in a /dev/shm of its own. */
    struct job_cgroup cgroup;
    struct holdings holds;
    struct growth growth;

    /* The last is the rest. */
    struct program programs[MAX_PROGRAMS + 1];
    size_t program_count;
    char named[PROGRAM_NAMES_PER_JOB][PROGRAM_SIZE];

    /* See account/share.h. Exact reads draw on a credit, so that they stay rare where they cost. */
    int64_t doubt;
    double credit_seconds; /* 0 when full. */
    double read_seconds;   /* What the latest one took. */
    double read_at;        /* When the latest whole one began. */
    struct task *exact_read;
    unsigned abandoned_reads;
    bool read_once;  /* Some read has returned, or was given up. */
    bool read_now;   /* Along with other jobs, in this round. */
    bool read_apart; /* It has held up a read of several jobs. */
    bool in_doubt;   /* A read is wanted, and has not come. */
    bool stirred;    /* It has run, or its counters have moved, since the latest exact read. */
    bool ran;        /* One of its processes has, since its /dev/shm was measured. */
    bool shm_measured;
    unsigned shm_tries;

    bool request_told; /* By the startd, though perhaps of no use. */
    bool wants_cgroup; /* A process has joined that may lead to one. */
    bool oom_killed, oom_told;
    bool unplaced_oom; /* No job yet: a kill in this slot, which waits for HTCondor's history. */
    double oom_at;
    bool concluded; /* All is known about its end that ever will be. */
    bool journaled;
    char ended_how[24];
    double run_seconds; /* Once it has ended, and HTCondor has said. */
};

struct segment {
    int id;
    pid_t creator;
    uid_t uid;
    uint32_t job; /* The job that made it, or 0. */
    bool attached, suspect;
    bool just_detached; /* So it may still be in a process's counters. */
    double bytes;
    double first_seen_at; /* Uptime. No process that began later has made it. */
};

/* A Unix user who has run jobs here. */
struct user {
    uid_t uid;
    char name[NAME_SIZE]; /* Empty until it has been looked up; the number if that failed. */
    double looked_up_at;
    double first_wall, last_wall; /* The span in which their ended jobs ran. */
    double file_bytes;            /* In the node's /dev/shm, from that span. */
    /* Those files and their unproven segments, less what is leftover already. */
    double suspect_file_bytes, suspect_segment_bytes;
};

struct owner {
    char name[NAME_SIZE];
    double requested_bytes, allocated_bytes, used_bytes, leftover_bytes;
};

struct program_name {
    char text[PROGRAM_SIZE];
};

struct ledger {
    double now; /* The uptime at this sample. */
    struct subject node;
    VEC(struct process) processes; /* In order of pid. */
    VEC(struct job) jobs;          /* In order of serial. */
    VEC(struct segment) segments;
    VEC(struct user) users;
    VEC(struct owner) owners;
    VEC(struct program_name) program_names; /* Every one that has become a series. */
    uint32_t last_serial;
    uint64_t oom_kills;
    bool processes_known; /* Every process was listed. */
    bool leftovers_known; /* And every one could be judged. */
    bool drifted;         /* A peak or a timer has moved, which a restart can lose a little of. */
    bool changed;         /* In a way that a restart must not lose. */
};

void ledger_free(struct ledger *ledger);

/* Lookups return NULL if there is none. Adding a job or a user may move the others. */
struct process *ledger_process(const struct ledger *ledger, pid_t pid);
struct job *ledger_job(const struct ledger *ledger, uint32_t serial);
struct job *ledger_add_job(struct ledger *ledger, enum job_state state);
struct user *ledger_user(const struct ledger *ledger, uid_t uid);
struct user *ledger_note_user(struct ledger *ledger, uid_t uid);

/* The running job that the slot's name stands for. */
struct job *ledger_slot(const struct ledger *ledger, const char *slot);

void ledger_sort_processes(struct ledger *ledger);

/* Root's processes, and the services that they start, are never billed and never leftover. */
bool process_is_billed(const struct process *process);

bool job_is_over(const struct job *job);

/* Who to name for a job's memory: its owner, else its Unix user, else "". */
const char *ledger_owner_of(const struct ledger *ledger, const struct job *job);

/* False for "" and for a user's number, which may stand for anyone. */
bool user_name_is_known(const char *name);
