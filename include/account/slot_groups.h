/* Sets groups of running slots apart from the rest, so that no ad has a long table, and decides
 * when a table is printed again. */
#pragma once

#include "condor/identity.h"

/* 111 of the numbers up to 999 start with the same digit. */
enum { MAX_SLOT_GROUPS = 4, TABLE_ROWS = 111 };

/* What the machine ad says of one running slot. */
struct slot_row {
    struct identity who;
    double used_mib, peak_mib, allocated_mib, requested_mib;
    bool in_group;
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

/* The rows must be in the order of their names. */
struct slot_group slot_group_of(const struct slot_row *rows, size_t count);

/* Sorts the rows, and takes groups of up to TABLE_ROWS from them until no more than that are left
 * or the groups run out. */
struct slot_groups slot_groups_divide(slot_rows *all);

/* An urgent change is one that could alter what a PREEMPT expression decides. Drift can wait. */
enum slot_change { CHANGE_NONE, CHANGE_DRIFT, CHANGE_URGENT };

enum slot_change slot_group_change(const slot_rows *printed, struct slot_group group);
