#include "account/slot_groups.h"

#include "account/subject.h"

#include <sys/param.h>

/* Policies compare a job's figures with its size, or with a large share of it. */
static const double NEAR_SHARE = 0.75, DRIFT_SHARE = 1.0 / 16;

static struct slot_group group_of(const struct slot_row *rows, size_t count) {
    struct slot_group group = {rows, count, 0};
    const char *first = rows[0].who.name, *last = rows[count - 1].who.name;
    while (first[group.shared] && first[group.shared] == last[group.shared])
        group.shared++;
    return group;
}

/* Replaces a group with one for each way in which its names go on, if there is room for them. */
static bool split(struct slot_groups *groups, size_t number) {
    struct slot_groups out = *groups;
    struct slot_group whole = out.at[number];
    out.at[number] = out.at[--out.count];
    for (size_t first = 0, end = 0; first < whole.count; first = end) {
        char next = whole.rows[first].who.name[whole.shared];
        while (end < whole.count && whole.rows[end].who.name[whole.shared] == next)
            end++;
        if (!next || out.count == MAX_SLOT_GROUPS)
            return false;
        out.at[out.count++] = group_of(&whole.rows[first], end - first);
    }
    *groups = out;
    return true;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct slot_row *)a)->who.name, ((const struct slot_row *)b)->who.name);
}

struct slot_groups slot_groups_divide(slot_rows *all) {
    struct slot_groups groups = {0};
    VEC_SORT(all, by_name);
    if (all->count)
        groups.at[groups.count++] = group_of(all->at, all->count);
    for (size_t i = 0; i < groups.count;)
        i = 2 * groups.at[i].count > all->count && split(&groups, i) ? 0 : i + 1;
    return groups;
}

static enum slot_change figure_change(double before, double now, const struct slot_row *row) {
    if (before == now || (isnan(before) && isnan(now)))
        return CHANGE_NONE;
    double near = NEAR_SHARE * fmin(row->allocated_mib, row->requested_mib);
    bool drift =
        before < near && now < near && fabs(now - before) < DRIFT_SHARE * row->allocated_mib;
    return drift ? CHANGE_DRIFT : CHANGE_NEWS;
}

static enum slot_change row_change(const struct slot_row *before, const struct slot_row *now) {
    bool same_run = before && identity_same_run(&before->who, &now->who) &&
                    text_equal(before->who.name, now->who.name);
    bool same_stop = same_run && text_equal(before->stop_reason, now->stop_reason) &&
                     (!now->stop_reason[0] || before->stop_until == now->stop_until);
    if (!same_stop)
        return now->stop_reason[0] ? CHANGE_STOP : CHANGE_NEWS;
    enum slot_change used = figure_change(before->used_mib, now->used_mib, now);
    enum slot_change peak = figure_change(before->peak_mib, now->peak_mib, now);
    return MAX(used, peak);
}

enum slot_change slot_group_change(const slot_rows *printed, struct slot_group group) {
    enum slot_change most = printed->count == group.count ? CHANGE_NONE : CHANGE_NEWS;
    for (size_t i = 0; i < group.count; i++) {
        enum slot_change change =
            row_change(i < printed->count ? &printed->at[i] : NULL, &group.rows[i]);
        most = MAX(most, change);
    }
    return most;
}
