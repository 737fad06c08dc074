/* What holds memory: processes and SysV segments. Each carries the verdict on whose it is. */
#pragma once

#include "account/pss.h"

enum { PROGRAM_SIZE = 16 };

#define UNKNOWN_UID ((uid_t)-1)

enum verdict_kind {
    VERDICT_PENDING,
    VERDICT_UNRELATED,
    VERDICT_RUNNING,
    VERDICT_SUSPECT,
    VERDICT_LEFTOVER,
};

/* What ties a process to a job. account/verdict.c says when each applies. The numbers of these
 * three enums are stored, so they never change. */
enum tie {
    TIE_NONE,
    TIE_HINT,
    TIE_USER_MOUNTS,
    TIE_OLD_CGROUP,
    TIE_ANCESTRY,
    TIE_MOUNTS,
    TIE_CGROUP,
    TIE_CREATOR,
    TIE_EARLIER_RELEASE,
};

enum end_proof { END_UNPROVEN, END_STARTER_GONE, END_SCRATCH_GONE };

struct verdict {
    uint32_t job;   /* The serial of the job that is billed for it, or 0. */
    uid_t job_user; /* The owner of the job's scratch directory. */
    enum verdict_kind kind : 8;
    enum tie tie : 8;
    enum end_proof end : 8;
};

enum role { ROLE_NONE, ROLE_KERNEL, ROLE_STARTD, ROLE_STARTER };

struct process {
    pid_t pid, parent;
    uid_t uid;
    uint32_t new_faults; /* Page faults since its counters were read. */
    uint64_t start_ticks, inode, cpu_nanoseconds, faults, resident_pages;
    struct pss pss;
    int64_t table_bytes;                /* Its page tables. */
    int64_t highest_bytes, other_bytes; /* Its highest RSS, and its RSS that is not anonymous. */
    char name[PROGRAM_SIZE];            /* A label. */
    struct verdict verdict;             /* For a starter, it only names the job. */
    enum role role : 8;
    uint8_t signal;  /* The latest that `reap` has sent it. */
    bool forked : 1; /* It has not called exec since its fork. */
    bool defunct : 1;
    bool headless : 1; /* Its main thread has exited, and others live. */
    bool exiting : 1;  /* It has let go of its memory, or of its files in /proc. */
    bool gone : 1;     /* It has ended, and is kept until the end of this sample. */
    bool ran : 1;      /* It has used the CPU since the previous sample. */
    bool new_user : 1; /* Its user has changed since the verdict. */
    bool searched : 1; /* Its environment has been searched for hints. */
    bool unreadable : 1;
    bool counted : 1; /* `pss` has begun. */
    bool stale : 1;   /* Its counters must be read again. */
    bool denied : 1;  /* The kernel refused an exact read. */
    bool stuck : 1;   /* An exact read of it never returned, and it has not run since. */
    bool placed : 1;  /* Its cgroup has been compared with its job's. */
    bool escaped : 1; /* It is outside its job's cgroup. */
};

struct segment {
    int id;
    pid_t creator;
    uid_t uid;
    struct verdict verdict;
    bool attached;
    bool just_detached; /* It may still be in a process's counters. */
    bool suspect;       /* Only its user and its age point to a job. */
    double bytes;
    double first_seen_at; /* Uptime. No process that began later can have made it. */
};
