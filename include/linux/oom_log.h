/* OOM kills, from the kernel's log: the one record that outlives the victim's cgroup. */
#pragma once

#include "base/system.h"

enum oom_line {
    OOM_VICTIM,  /* A process was killed. */
    OOM_SUMMARY, /* It comes before that with the cgroups, but only ten times in five seconds. */
    OOM_GROUP,   /* It comes after, if the rest of a cgroup is killed too. It has only `cgroup`. */
};

struct oom_record {
    enum oom_line kind;
    bool whole_node; /* Of OOM_VICTIM: it was no cgroup's limit that was reached. */
    uint64_t sequence;
    double seconds; /* By the log's clock, which is close to the uptime. */
    pid_t victim;
    char cgroup[512];   /* Empty if the record does not say. */
    char limited[512];  /* The cgroup whose limit was reached. Empty if the node ran out, too. */
    double limit_bytes; /* That limit, or NaN. */
};

/* Returns a descriptor placed at the log's start, or a negative errno value. */
int oom_log_open(const char *path);

/* Reads up to the next line about a kill, and never waits. *sequence follows every record. */
bool oom_log_next(int log, uint64_t *sequence, struct oom_record *out);

/* Sets out->sequence for any record, and returns true for a line about a kill. */
bool oom_log_parse(const char *record, struct oom_record *out);
