/* The attributes by which the startd takes jobs beyond its RAM, as 50-slotmem-overcommit.conf reads
 * them. It reads no file and no clock. */
#pragma once

#include "loan/watchdog.h"
#include "startd/access_points.h"

/* The time to compare with the lender's. In the collector's copy of the ad, that is when the startd
 * sent it, so the negotiator gives up on a dead lender too. */
#define TIME_OF_AD "(MY.LastHeardFrom =?= undefined ? time() : MY.MyCurrentTime)"

struct overcommit_facts {
    bool stands_aside;  /* In a dry run or a pause the node takes all that it advertises. */
    double aside_until; /* When that pause ends by itself, if this is finite. */
    struct overcommit_offer offer;
    double lender_until; /* The offer holds until that time of day. */
    bool lender_is_alive;
    const char *backing; /* See struct loan_offer. */
    double ranked_at;    /* It has a letter for each job that had started by that time of day. */
    /* Without the lender, the kernel could take a guaranteed job that has no rank yet. So after the
     * first of these times of day the startd evicts the other jobs that have none, and after the
     * second, which may be infinite, the opportunistic jobs. */
    double unranked_go_at, all_go_at;
    const char *exempt_owners, *exempt_slots; /* Globs. */
    struct access_points access_points;
};

/* Whether there is anything to say. */
bool overcommit_ad_is_needed(const struct overcommit_facts *facts);

/* Appends the lines. Those that have no value are undefined. */
void overcommit_ad_append(char *ad, size_t size, const struct overcommit_facts *facts);
