/* The text of a process's files in /proc. Each parser returns false for text it cannot use. */
#pragma once

#include "base/system.h"

struct proc_stat {
    char name[16]; /* Untrusted. */
    pid_t parent;
    bool zombie; /* Its main thread is; others may live on. */
    bool kernel_thread;
    bool forked; /* No exec since its fork, so it may share pages with its kin. */
    uint64_t threads, faults, resident_pages, start_ticks;
};

struct proc_status {
    uid_t uid;       /* The real one. */
    bool has_memory; /* False once the thread has begun to exit. */
    int64_t anon_bytes, shmem_bytes, swap_bytes, huge_bytes;
    int64_t file_bytes, locked_bytes, table_bytes; /* Mapped files, mlock(), page tables. */
    int64_t peak_bytes;                            /* Its highest RSS since its exec. */
    uint64_t capabilities;                         /* The effective ones, a bit for each. */
};

/* smaps_rollup. "Own" is the PSS: a page that n processes map counts 1/n. */
struct proc_rollup {
    int64_t anon_bytes, swap_bytes;
    int64_t lazy_bytes; /* Given up with MADV_FREE. It is in anon_bytes, and not in its own. */
    int64_t own_anon_bytes, own_shmem_bytes, own_swap_bytes;
    int64_t private_huge_bytes, shared_huge_bytes;
    /* Of files on disk. The rollup gives only an upper bound, which proc_read_rollup() corrects. */
    int64_t own_locked_bytes;
};

bool proc_parse_stat(const char *text, struct proc_stat *out);
bool proc_parse_status(const char *text, struct proc_status *out);
bool proc_parse_rollup(const char *text, struct proc_rollup *out);

/* The most anonymous memory that so many page faults can make, if `huge` of them got a huge page.
 */
double proc_faulted_bytes(double faults, double huge);

/* A variable's value in the terminated text of `environ`, or NULL. */
const char *proc_parse_environ(const char *text, size_t length, const char *name);

/* The process's place in the v2 hierarchy, or in v1's memory hierarchy. */
bool proc_parse_cgroup(const char *text, bool v1, char *out, size_t size);

/* The share of the last ten seconds in which some task waited for memory, or NaN. */
double proc_parse_pressure(const char *text);
