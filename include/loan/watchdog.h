/* The watchdog runs in the startd's cron job, and so outlives collectd. If the lender dies or
 * hangs, it removes every memory.high that the lender has set. It changes no loan. */
#pragma once

#include "loan/table.h"

/* A dynamic slot with a higher number than this serves only one job. */
enum { MAX_RANKED_SLOTS = 1024 };

struct loan_watchdog {
    bool has_table;
    struct host host;
    struct loan_table table;
    struct stat table_file;
    double lift_at;
    int lifts;
    char backing[MAX_RANKED_SLOTS + 1];
};

/* Which jobs the kernel could take out of turn, on a node whose lender is dead. */
enum exposure {
    EXPOSED_NONE,      /* All jobs together fit in the RAM. */
    EXPOSED_UNRANKED,  /* Those that have no rank, once the opportunistic ones have gone. */
    EXPOSED_LARGE_JOB, /* One of those is so large that it could be taken first. */
};

/* What the loans that are out mean for new jobs. */
struct loan_offer {
    double lent_bytes;
    double withheld_bytes; /* What must be kept from new jobs, so that the loans stay backed. */
    double largest_bytes;  /* A larger job needs the lender to set its score. 0 if none does. */
    bool lender_is_alive;
    bool has_opportunistic_jobs;
    struct overcommit_offer overcommit;
    enum exposure exposure;
    /* For the latest job of each dynamic slot, by that slot's number: `g` if it was guaranteed, `o`
     * if it was opportunistic, `?` if that was not known, and `-` if there has been none. */
    const char *backing;
};

#define NO_LOAN_OFFER ((struct loan_offer){.overcommit = NO_OVERCOMMIT_OFFER, .backing = ""})

/* Call it at least once a second, with a watchdog that began as zeroes. The table outlasts a
 * policy that is taken away, so its offer beyond the RAM counts only if the node `overcommits`. */
struct loan_offer loan_watchdog_turn(struct loan_watchdog *watchdog, const char *run_dir,
                                     bool overcommits);

/* Sets the letter of a slot such as "slot1_2". */
void loan_watchdog_note_slot(struct loan_watchdog *watchdog, const char *slot, char letter);
