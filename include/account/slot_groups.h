/* Divides the running slots among a few ads, and decides when each ad is printed again. */
#pragma once

#include "condor/identity.h"

enum { MAX_SLOT_GROUPS = 12, HOLD_REASON_SIZE = 320 };

/* What the machine ad says of one running slot. */
struct slot_row {
    struct identity who;
    double used_mib, peak_mib, allocated_mib, requested_mib;
    double stop_started_before, stop_until;
    char stop_reason[HOLD_REASON_SIZE]; /* It is empty unless the job must be stopped. */
};

typedef VEC(struct slot_row) slot_rows;

/* Rows whose slots' names share their first `shared` bytes, which no other row's name has. */
struct slot_group {
    const struct slot_row *rows;
    size_t count, shared;
};

struct slot_groups {
    struct slot_group at[MAX_SLOT_GROUPS]; /* Those that are not needed are empty. */
    size_t count;
};

/* Sorts the rows, and splits them until no group has over half of them or the groups run out. */
struct slot_groups slot_groups_divide(slot_rows *all);

/* The greater a change, the sooner it is printed. A policy could turn on news, but not on drift. */
enum slot_change { CHANGE_NONE, CHANGE_DRIFT, CHANGE_NEWS, CHANGE_STOP };

enum slot_change slot_group_change(const slot_rows *printed, struct slot_group group);
