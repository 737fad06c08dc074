/* The watchdog runs in the startd's cron job, and so outlives collectd. If the lender dies or
 * hangs, it removes every memory.high, thaws every job, and takes back each loan that is not in use
 * or that the node cannot back. */
#pragma once

#include "loan/review.h"

struct loan_watchdog {
    struct host host;
    struct review review;
    int lock;
    ino_t dir_inode;
    json_t *table;
    struct stat table_file;
    double review_at;
};

/* Call it at least once a second, with a watchdog that began as zeroes. Returns what the startd
 * must take off its offer. */
double loan_watchdog_turn(struct loan_watchdog *watchdog, const char *run_dir);
