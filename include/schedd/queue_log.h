/* Follows JOB_QUEUE_LOG, to which the schedd appends each change of its queue. That costs the
 * schedd nothing. When it starts or compacts the log, a new file takes the old one's name. */
#pragma once

#include "schedd/job_table.h"

/* A zeroed one has read nothing. */
struct queue_log {
    FILE *file;
    off_t offset; /* Of the first line that has not been taken. */
    size_t lines;
    bool in_transaction;
    size_t damaged_line; /* The first that could not be read, or 0. The caller clears it. */
};

/* Applies one line without its end, which it cuts up. False if it is none of the schedd's. */
bool queue_log_apply(struct queue_log *log, struct job_table *table, char *line);

/* Applies the whole lines that are new. Returns 0, or a negative errno value. */
int queue_log_follow(struct queue_log *log, const char *path, struct job_table *table);

/* The next call reads the file from its start. */
void queue_log_close(struct queue_log *log);

/* Makes up for damaged lines, by asking the schedd for its whole queue. */
bool queue_log_repair(struct queue_log *log, struct condor *condor, struct job_table *table);
