/* The guard runs in the startd's cron job, and so outlives collectd. Once the lender has fallen
 * silent, it lifts every brake, thaws every job, and takes back what is not in use or not backed.
 */
#pragma once

#include "loan/review.h"

struct loan_watchdog {
    struct host host;
    struct review review;
    int lock;
    ino_t dir_inode;
    json_t *book;
    struct stat book_file;
    double review_at;
};

/* Call it at least once a second, with a guard that began as zeroes. Returns what the startd must
 * take off its offer. */
double loan_watchdog_turn(struct loan_watchdog *guard, const char *run_dir);
