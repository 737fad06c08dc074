/* Reading processes. Failures are negative errno values; -ESRCH says that the process has gone.
 *
 * A `process` argument is a descriptor from proc_open(). It stays with that process even when its
 * id is reused. Calls marked "may block" take the process's memory lock, which a process in state
 * D can hold for ever: make them in a background task. */
#pragma once

#include "linux/proc_parse.h"

struct proc_entry {
    pid_t pid;
    uint64_t inode; /* While this stays the same, so does the process. */
};

typedef VEC(struct proc_entry) proc_entries;

/* Lists the processes of an open proc directory, in order of their ids. */
int proc_list(int proc, proc_entries *out);

int proc_open(int proc, pid_t pid);

/* The process's CPU time, or 0 if it is unknown. Far cheaper than any file. */
uint64_t proc_cpu_nanoseconds(pid_t pid);

int proc_read_stat(int process, struct proc_stat *out);
int proc_read_stat_of(int proc, pid_t pid, struct proc_stat *out);
int proc_read_status(int process, struct proc_status *out);
int proc_read_status_of(int proc, pid_t pid, struct proc_status *out);
int proc_read_rollup(int process, struct proc_rollup *out); /* May block. */
int proc_read_cgroup(int process, bool v1, char *out, size_t size);
int proc_read_link(int process, const char *name, char *out, size_t size);

/* -ENOENT if the variable is not in the first MiB of the environment. May block. */
int proc_read_variable(int process, const char *name, char *out, size_t size);

struct proc_memfd {
    uint64_t inode;
    int64_t bytes;
};

typedef VEC(struct proc_memfd) proc_memfds;

/* Adds the memfds that are not in the list yet. Looks at `limit` descriptors at most, and returns
 * how many it has looked at. */
int proc_find_memfds(int process, int limit, proc_memfds *out);

/* Opens a thread that still lives, for a process whose main thread has exited. */
int proc_open_live_thread(int process);

/* Both are false while the process cannot be read. */
bool proc_is_alive(int proc, pid_t pid, uint64_t start_ticks);
bool proc_has_ended(int proc, pid_t pid, uint64_t start_ticks);

/* True after vfork(): both show the same pages, and each as its own. */
bool proc_share_address_space(pid_t a, pid_t b);

double proc_ticks_to_seconds(uint64_t ticks);

/* Opens a handle that id reuse cannot redirect, if the process is the one that started then. */
int proc_hold(int proc, pid_t pid, uint64_t start_ticks);
int proc_signal(int held, int signal);
