#include "account/slot_groups.h"
#include "unit.h"

static void add_slots(slot_rows *all, const char *prefix, unsigned count) {
    for (unsigned i = 1; i <= count; i++)
        TEXT_FORMAT(VEC_PUSH(all)->who.name, "%s%u@node", prefix, i);
}

/* Returns the size of the largest group. The startd must find each slot in its own group alone. */
static size_t divide_and_check(slot_rows *all) {
    struct slot_groups groups = slot_groups_divide(all);
    size_t largest = 0;
    size_t total = 0;
    for (const struct slot_group *group = groups.at; group < groups.at + groups.count; group++) {
        VEC_EACH (row, all)
            ck_assert_int_eq(strncmp(row->who.name, group->rows->who.name, group->shared) == 0,
                             row >= group->rows && row < group->rows + group->count);
        largest = group->count > largest ? group->count : largest;
        total += group->count;
    }
    ck_assert_uint_eq(total, all->count);
    VEC_FREE(all);
    return largest;
}

TEST(a_full_node_is_divided_so_that_no_ad_holds_half_of_it) {
    slot_rows all = {0};
    add_slots(&all, "slot1_", 256);
    add_slots(&all, "slot2_", 4);
    ck_assert_uint_eq(divide_and_check(&all), 111);
    add_slots(&all, "slot", 384);
    ck_assert_uint_eq(divide_and_check(&all), 111);
}

TEST(any_mix_of_slots_has_one_group_for_each) {
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        slot_rows all = {0};
        add_slots(&all, "slot", random_below(&seed, 3) * random_below(&seed, 20));
        for (unsigned parent = random_below(&seed, 14); parent > 0; parent--)
            add_slots(&all, FORMAT("slot%u_", parent), random_below(&seed, 130 / parent));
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

TEST(a_figure_is_news_when_it_jumps_or_nears_the_jobs_size) {
    ck_assert_int_eq(change_of(using(100, 1024), using(100, 1024)), CHANGE_NONE);
    ck_assert_int_eq(change_of(using(NAN, 1024), using(NAN, 1024)), CHANGE_NONE);
    ck_assert_int_eq(change_of(using(100, 1024), using(163, 1024)), CHANGE_DRIFT);
    ck_assert_int_eq(change_of(using(100, 1024), using(164, 1024)), CHANGE_NEWS);
    ck_assert_int_eq(change_of(using(749, 1024), using(750, 1024)), CHANGE_NEWS);
    ck_assert_int_eq(change_of(using(750, 1024), using(749, 1024)), CHANGE_NEWS);
    ck_assert_int_eq(change_of(using(100, 1024), using(NAN, 1024)), CHANGE_NEWS);
    ck_assert_int_eq(change_of(using(100, NAN), using(101, NAN)), CHANGE_NEWS);
}

TEST(a_stop_goes_first_and_a_new_run_is_news) {
    struct slot_row plain = using(100, 1024);
    struct slot_row stopped = plain;
    struct slot_row again = plain;
    TEXT_COPY(stopped.stop_reason, "too large");
    again.who.starter_ticks = 7;
    ck_assert_int_eq(change_of(plain, stopped), CHANGE_STOP);
    ck_assert_int_eq(change_of(stopped, stopped), CHANGE_NONE);
    ck_assert_int_eq(change_of(stopped, plain), CHANGE_NEWS);
    ck_assert_int_eq(change_of(plain, again), CHANGE_NEWS);
}
