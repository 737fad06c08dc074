/* STARTD_HISTORY: the startd's record of each job that has ended here, however short it was. */
#pragma once

#include "condor/ads.h"

struct history_entry {
    struct identity who;    /* It has no starter. */
    char scratch[DIR_SIZE]; /* Recent versions only. */
    char ended[24];         /* "exit 0", "signal 9"; empty if it does not say. */
    double requested_bytes, allocated_bytes, run_seconds, ended_wall;
};

typedef VEC(struct history_entry) history_entries;

/* How far the file has been read. A cursor that is not placed yet starts near the end of the
 * file, and passes over jobs that ended before `since_wall`. */
struct history_cursor {
    uint64_t inode, offset;
    bool placed;
    double since_wall;
};

/* Parses the entries that are whole. Returns the length that they took, or -ENOMEM. */
ssize_t history_parse(char *text, size_t length, history_entries *out);

/* Reads what is new into an empty list, up to 1 MiB of the file in one call. */
int history_read(const char *path, struct history_cursor *cursor, history_entries *out);
