#include "account/slot_groups.h"

#include "account/subject.h"

#include <sys/param.h>

/* Policies compare a job's figures with its size, or with a large part of it. */
static const double NEAR_RATIO = 0.75, DRIFT_RATIO = 1.0 / 16;

static size_t shared_by(const struct slot_row *a, const struct slot_row *b) {
    size_t shared = 0;
    while (a->who.name[shared] && a->who.name[shared] == b->who.name[shared])
        shared++;
    return shared;
}

struct slot_group slot_group_of(const struct slot_row *rows, size_t count) {
    return (struct slot_group){rows, count, count ? shared_by(rows, rows + count - 1) : 0};
}

/* Counts the rows from `first` on that the shortest possible start of its name takes in, which is
 * one that fits no earlier row, and not too many. It is 0 if no start will do. */
static size_t group_size(const slot_rows *all, size_t first) {
    const struct slot_row *row = &all->at[first];
    size_t left = all->count - first;
    size_t too_short = MAX(first ? shared_by(row, row - 1) : 0,
                           left > TABLE_ROWS ? shared_by(row, row + TABLE_ROWS) : 0);
    size_t count = 0;
    while (count < left && shared_by(row, row + count) > too_short)
        count++;
    return count;
}

/* Returns how many rows it has taken. */
static size_t take_largest(slot_rows *all, struct slot_groups *groups) {
    size_t best = 0, most = 0;
    for (size_t first = 0, count = 0; first < all->count; first += MAX(count, 1)) {
        count = group_size(all, first);
        if (count > most && !all->at[first].in_group) {
            best = first;
            most = count;
        }
    }
    for (size_t i = best; i < best + most; i++)
        all->at[i].in_group = true;
    if (most)
        groups->at[groups->count++] = slot_group_of(&all->at[best], most);
    return most;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct slot_row *)a)->who.name, ((const struct slot_row *)b)->who.name);
}

static int by_first_name(const void *a, const void *b) {
    return by_name(((const struct slot_group *)a)->rows, ((const struct slot_group *)b)->rows);
}

struct slot_groups slot_groups_divide(slot_rows *all) {
    struct slot_groups groups = {0};
    VEC_SORT(all, by_name);
    for (size_t left = all->count, i = 0; left > TABLE_ROWS && i < MAX_SLOT_GROUPS; i++)
        left -= take_largest(all, &groups);
    /* A group then keeps its ad when it outgrows another. */
    qsort(groups.at, groups.count, sizeof *groups.at, by_first_name);
    return groups;
}

static enum slot_change figure_change(double before, double now, const struct slot_row *row) {
    if (before == now || (isnan(before) && isnan(now)))
        return CHANGE_NONE;
    double near = NEAR_RATIO * fmin(row->allocated_mib, row->requested_mib);
    bool drift =
        before < near && now < near && fabs(now - before) < DRIFT_RATIO * row->allocated_mib;
    return drift ? CHANGE_DRIFT : CHANGE_URGENT;
}

static enum slot_change row_change(const struct slot_row *before, const struct slot_row *now) {
    if (!before || !identity_same_run(&before->who, &now->who) ||
        !text_equal(before->who.name, now->who.name))
        return CHANGE_URGENT;
    enum slot_change used = figure_change(before->used_mib, now->used_mib, now);
    enum slot_change peak = figure_change(before->peak_mib, now->peak_mib, now);
    return MAX(used, peak);
}

enum slot_change slot_group_change(const slot_rows *printed, struct slot_group group) {
    enum slot_change most = printed->count == group.count ? CHANGE_NONE : CHANGE_URGENT;
    for (size_t i = 0; i < group.count; i++) {
        enum slot_change change =
            row_change(i < printed->count ? &printed->at[i] : NULL, &group.rows[i]);
        most = MAX(most, change);
    }
    return most;
}
