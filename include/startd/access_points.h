/* An execute node cannot see an access point's rules, and cannot release a job. So a job is
 * opportunistic only if its access point says in the collector that it may start twice. */
#pragma once

#include <stdbool.h>

struct access_points {
    bool known;
    char names[4096]; /* Labels, with commas between them. Those that do not fit are left out. */
};

/* Asks the collector in the background from time to time. A failure leaves the names as they are.
 */
void access_points_turn(struct access_points *latest, double now);
