/* The watchdog runs in the startd's cron job, and so outlives collectd. If the lender dies or
 * hangs, it removes every memory.high that the lender has set. It changes no loan. */
#pragma once

#include "loan/table.h"

struct loan_watchdog {
    bool has_table;
    struct host host;
    struct loan_table table;
    struct stat table_file;
    double lift_at;
    int lifts;
};

/* What the loans that are out mean for new jobs. */
struct loan_offer {
    double lent_bytes;
    double withheld_bytes; /* What must be kept from new jobs, so that the loans stay backed. */
    double largest_bytes;  /* A larger job needs the lender to set its score. 0 if none does. */
    bool lender_is_alive;
};

/* Call it at least once a second, with a watchdog that began as zeroes. */
struct loan_offer loan_watchdog_turn(struct loan_watchdog *watchdog, const char *run_dir);
