#include "account/slot_groups.h"
#include "unit.h"

static void add_slots(slot_rows *all, const char *prefix, unsigned count) {
    for (unsigned i = 1; i <= count; i++)
        TEXT_FORMAT(VEC_PUSH(all)->who.name, "%s%u@node", prefix, i);
}

/* Returns how many rows are in no group. A group's ad must reach its own slots alone. */
static size_t divide_and_check(slot_rows *all) {
    struct slot_groups groups = slot_groups_divide(all);
    size_t left = all->count;
    for (const struct slot_group *group = groups.at; group < groups.at + groups.count; group++) {
        VEC_EACH (row, all) {
            bool own = row >= group->rows && row < group->rows + group->count;
            ck_assert_int_eq(strncmp(row->who.name, group->rows->who.name, group->shared) == 0,
                             own);
            ck_assert(!own || row->in_group);
        }
        ck_assert_uint_le(group->count, TABLE_ROWS);
        left -= group->count;
    }
    VEC_KEEP(row, all, !row->in_group);
    ck_assert_uint_eq(all->count, left);
    ck_assert(left <= TABLE_ROWS || groups.count == MAX_SLOT_GROUPS);
    VEC_FREE(all);
    return left;
}

TEST(only_a_large_node_is_divided_and_no_table_is_long) {
    static const unsigned SLOTS_AND_LEFT[][2] = {{0, 0},    {111, 111}, {128, 88},
                                                 {256, 77}, {384, 66},  {512, 68}};
    for (size_t i = 0; i < COUNT_OF(SLOTS_AND_LEFT); i++) {
        slot_rows all = {0};
        add_slots(&all, "slot1_", SLOTS_AND_LEFT[i][0]);
        ck_assert_uint_eq(divide_and_check(&all), SLOTS_AND_LEFT[i][1]);
    }
}

TEST(a_group_keeps_its_ad_when_another_outgrows_it) {
    slot_rows all = {0};
    add_slots(&all, "slot1_", 384);
    VEC_KEEP(row, &all, !text_equal(row->who.name, "slot1_150@node"));
    ck_assert_str_eq(slot_groups_divide(&all).at[0].rows->who.name, "slot1_100@node");
    VEC_FREE(&all);
}

TEST(any_mix_of_slots_is_divided_without_overlap) {
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        slot_rows all = {0};
        add_slots(&all, "slot", random_below(&seed, 3) * random_below(&seed, 20));
        for (unsigned parent = random_below(&seed, 14); parent > 0; parent--)
            add_slots(&all, FORMAT("slot%u_", parent), random_below(&seed, 400 / parent));
        /* A starter that has outlived its startd shares a name with a new one. */
        add_slots(&all, "slot1_", random_below(&seed, 5));
        VEC_KEEP(row, &all, random_below(&seed, 4));
        divide_and_check(&all);
    }
}

static enum slot_change change_of(struct slot_row before, struct slot_row now) {
    return slot_group_change(&(slot_rows){&before, 1, 1}, (struct slot_group){&now, 1, 0});
}

static struct slot_row using(double mib, double allocated) {
    return (struct slot_row){.used_mib = mib, .allocated_mib = allocated, .requested_mib = 1000};
}

TEST(a_figure_is_urgent_when_it_jumps_or_nears_the_jobs_size) {
    ck_assert_int_eq(change_of(using(100, 1024), using(100, 1024)), CHANGE_NONE);
    ck_assert_int_eq(change_of(using(NAN, 1024), using(NAN, 1024)), CHANGE_NONE);
    ck_assert_int_eq(change_of(using(100, 1024), using(163, 1024)), CHANGE_DRIFT);
    ck_assert_int_eq(change_of(using(100, 1024), using(164, 1024)), CHANGE_URGENT);
    ck_assert_int_eq(change_of(using(749, 1024), using(750, 1024)), CHANGE_URGENT);
    ck_assert_int_eq(change_of(using(750, 1024), using(749, 1024)), CHANGE_URGENT);
    ck_assert_int_eq(change_of(using(100, 1024), using(NAN, 1024)), CHANGE_URGENT);
    ck_assert_int_eq(change_of(using(100, NAN), using(101, NAN)), CHANGE_URGENT);
}

TEST(a_new_run_is_urgent) {
    struct slot_row again = using(100, 1024);
    again.who.starter_ticks = 7;
    ck_assert_int_eq(change_of(using(100, 1024), again), CHANGE_URGENT);
}
