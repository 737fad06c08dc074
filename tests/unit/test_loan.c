#include "fake_lending.h"
#include "loan/scores.h"

#define AUTO_LENDING __attribute__((cleanup(free_lending))) struct lending

static void free_lending(struct lending *node) {
    VEC_FREE(&node->loans);
}

/* It grows as memory.high lets it: the lender sees it at each of its limits. */
static void grow(struct lending *node, struct loan *job, double goal, double other) {
    for (double last = 0; job->found.held_bytes < goal * MIB && job->level_bytes != last;) {
        last = job->level_bytes;
        fake_hold(node, job, fmin(goal, last / MIB - 1));
        fake_plan(node, 0, other);
    }
}

TEST(a_job_on_a_full_node_borrows_in_steps_up_to_its_ceiling_and_repays) {
    AUTO_LENDING node = fake_lending(2048, true);
    fake_job(&node, 1664);
    struct loan *job = fake_job(&node, 384), *idle = node.loans.at;
    grow(&node, job, 500, 100);
    assert_mib(job->level_bytes, 576);
    ck_assert_int_eq(job->score, 1000);
    ck_assert_int_eq(idle->score, 50);
    grow(&node, job, 900, 100);
    assert_mib(job->level_bytes, 768);
    ck_assert(isinf(job->high_bytes));

    fake_hold(&node, job, 400);
    fake_plan(&node, 6, 100);
    assert_mib(job->level_bytes, 496);
    fake_hold(&node, job, 300);
    fake_plan(&node, 1, 100);
    assert_mib(job->level_bytes, 496);
    fake_plan(&node, 5, 100);
    assert_mib(job->level_bytes, 384);
    ck_assert_int_eq(job->score, 913); /* Its limit may not have fallen yet. */
    fake_plan(&node, 0, 100);
    ck_assert(job->score == 800 && idle->score == 800);
}

TEST(without_the_guarantee_only_what_no_job_was_allocated_is_lent) {
    AUTO_LENDING node = fake_lending(2000, false);
    fake_job(&node, 1300);
    struct loan *job = fake_job(&node, 384);
    grow(&node, job, 560, 100);
    assert_mib(job->level_bytes, 384);
    ck_assert(isinf(job->high_bytes));
    fake_hold(&node, job, 0);
    fake_plan(&node, 31, 20);
    node.offered_bytes = 32 * MIB;
    grow(&node, job, 560, 20);
    assert_mib(job->level_bytes, 384 + 96 - 32);
    ck_assert_int_eq(job->score, 800);
}

TEST(nothing_is_lent_or_called_back_by_an_unknown) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 256);
    grow(&node, job, 300, 0);
    grow(&node, job, 400, NAN);
    fake_plan(&node, 10, NAN);
    assert_mib(job->level_bytes, 384);
}

TEST(a_job_at_99_percent_keeps_its_limit_and_is_never_put_to_sleep) {
    for (int own = 256; own <= 1 << 20; own *= 4) {
        AUTO_LENDING node = fake_lending(4.0 * own, true);
        struct loan *job = fake_job(&node, own);
        grow(&node, job, 0.99 * own, 0);
        assert_mib(job->level_bytes, own);
        ck_assert_int_eq(job->score, 800);
        ck_assert_double_lt(job->high_bytes, 0.985 * own * MIB);
        ck_assert_double_lt(job->found.held_bytes / job->high_bytes, 1.0125);
    }
}

TEST(a_job_that_stops_short_gets_its_limit_back_and_borrows_once_it_goes_on) {
    AUTO_LENDING node = fake_lending(32768, true);
    struct loan *job = fake_job(&node, 8192);
    grow(&node, job, 8140, 0);
    assert_mib(job->level_bytes, 10240);
    fake_plan(&node, 1, 0);
    fake_plan(&node, 1, 0);
    assert_mib(job->level_bytes, 10240); /* It may still be asleep. */
    fake_plan(&node, 1, 0);
    fake_plan(&node, 60, 0);
    assert_mib(job->level_bytes, 8192);
    ck_assert_int_eq(job->score, 800);
    ck_assert_double_lt(job->high_bytes, job->found.held_bytes);
    grow(&node, job, 8170, 0);
    assert_mib(job->level_bytes, 10240);
}

static double oom_sum(const struct lending *node, const struct loan *job) {
    return job->score + 1000 * job->found.held_bytes / node->least_total_bytes;
}

TEST(a_job_that_may_yet_stop_short_dies_after_every_borrower_and_before_every_other_job) {
    AUTO_LENDING node = fake_lending(2048, true);
    fake_job(&node, 768);
    fake_job(&node, 512);
    struct loan *borrower = fake_job(&node, 128), *full = node.loans.at, *other = full + 1;
    fake_hold(&node, other, 500);
    grow(&node, borrower, 150, 0);
    fake_hold(&node, full, 763);
    fake_plan(&node, 0, 0);
    assert_mib(full->level_bytes, 960);
    ck_assert_double_le(oom_sum(&node, full), borrower->score - 50);
    ck_assert_double_le(oom_sum(&node, other), full->score - 50);
    ck_assert_double_lt(scores_largest_unscored(&node), 128 * MIB);

    int behind = other->score;
    fake_hold(&node, full, 769);
    fake_plan(&node, 0, 0);
    ck_assert(full->score == 1000 && other->score == behind);
    fake_hold(&node, full, 700);
    fake_plan(&node, 0, 0);
    ck_assert_double_le(oom_sum(&node, full), borrower->score - 50);
}

TEST(on_a_large_node_a_loan_changes_no_other_jobs_score) {
    AUTO_LENDING node = fake_lending(512 * 1024, true);
    fake_job(&node, 32768);
    struct loan *job = fake_job(&node, 16384);
    grow(&node, job, 16300, 0);
    ck_assert(job->score == 919 && node.loans.at->score == 800);
    node.largest_without_cgroup_bytes = 64 * GIB;
    fake_plan(&node, 0, 0);
    ck_assert_int_eq(job->score, 800 + 125 + 50);
}

TEST(a_job_that_may_yet_stop_short_leaves_the_room_to_those_that_go_on) {
    AUTO_LENDING node = fake_lending(2000, true);
    fake_job(&node, 768);
    struct loan *burst = fake_job(&node, 256), *full = node.loans.at;
    fake_hold(&node, burst, 200);
    grow(&node, full, 763, 630);
    assert_mib(full->level_bytes, 960);
    grow(&node, burst, 270, 630);
    assert_mib(burst->level_bytes, 320);
}

TEST(a_former_borrower_that_grows_far_inside_its_slot_is_a_bystander) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 256);
    grow(&node, job, 300, 0);
    for (int held = 20; held < 27; held++) {
        job->found.held_bytes = held * MIB;
        fake_plan(&node, 1, 0);
    }
    ck_assert(job->level_bytes == job->own_bytes && job->score == 800);
}

TEST(a_job_with_no_limit_is_put_behind_borrowers_only_while_it_is_within_its_allocation) {
    AUTO_LENDING node = fake_lending(2000, true);
    fake_job(&node, INFINITY)->ceiling_bytes = 0;
    struct loan *job = fake_job(&node, 256), *unlimited = node.loans.at;
    grow(&node, job, 300, 0);
    ck_assert_int_eq(unlimited->score, 800);
    unlimited->allocated_bytes = 1000 * MIB;
    fake_plan(&node, 1, 0);
    ck_assert_int_eq(unlimited->score, 1000 - 50 - 128 - 50 - 500);
    fake_hold(&node, unlimited, 1001);
    fake_plan(&node, 1, 0);
    ck_assert_int_eq(unlimited->score, 800);
}

TEST(memory_high_goes_from_a_job_that_rereads_and_stays_on_one_that_reads_once) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 256);
    fake_hold(&node, job, 100);
    job->found.charged_bytes = 250 * MIB;
    fake_plan(&node, 1, 0);
    job->found.hits += 10000;
    fake_plan(&node, 1, 0);
    for (int times = 0; times < 2; times++) {
        ck_assert(isfinite(job->high_bytes));
        job->found.hits += 10000;
        job->found.refaulted_bytes += 20 * MIB;
        fake_plan(&node, 1, 0);
    }
    ck_assert(isinf(job->high_bytes));
    job->found.charged_bytes = 256 * MIB;
    fake_plan(&node, 3600, 0);
    ck_assert(isinf(job->high_bytes));
    fake_hold(&node, job, 120);
    fake_plan(&node, 0, 0);
    ck_assert(isfinite(job->high_bytes));
}

TEST(memory_high_goes_from_a_job_that_frees_and_refills_the_top_of_its_heap) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 256);
    uint64_t seed = 1;
    int throttled = 0;
    for (int turn = 0; turn < 1000; turn++) {
        job->found.held_bytes = job->found.charged_bytes = (243 + random_below(&seed, 11)) * MIB;
        job->found.hits += isfinite(job->high_bytes) ? 30 : 0;
        fake_plan(&node, 0.1, 0);
        throttled += isfinite(job->high_bytes);
        assert_mib(job->level_bytes, 256);
    }
    ck_assert_int_lt(throttled, 20);
    job->found.held_bytes = job->found.charged_bytes = 230 * MIB;
    fake_plan(&node, 31, 0);
    ck_assert(isfinite(job->high_bytes));
}

TEST(memory_high_goes_from_a_job_that_runs_into_it_in_spells) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 256);
    fake_hold(&node, job, 253);
    for (int spell = 0; spell < 2; spell++) {
        fake_plan(&node, 2, 0);
        ck_assert(isfinite(job->high_bytes));
        job->found.hits += 100;
        fake_plan(&node, 0.7, 0);
    }
    ck_assert(isinf(job->high_bytes));
}

TEST(a_burst_that_sleeps_at_memory_high_keeps_it) {
    AUTO_LENDING node = fake_lending(2048, true);
    struct loan *job = fake_job(&node, 128);
    fake_hold(&node, job, 125);
    fake_plan(&node, 1, 0);
    job->found.hits += 34;
    fake_plan(&node, 0.3, 0);
    fake_plan(&node, 0.3, 0);
    ck_assert(isfinite(job->high_bytes));
}

TEST(a_job_that_nothing_holds_back_borrows_before_the_next_reading_would_be_too_late) {
    AUTO_LENDING node = fake_lending(2048, false);
    struct loan *job = fake_job(&node, 256);
    job->can_throttle = false;
    for (int held = 200; held <= 230; held += 10) {
        fake_hold(&node, job, held);
        fake_plan(&node, 0, 0);
    }
    assert_mib(job->level_bytes, 256);
    fake_hold(&node, job, 240);
    fake_plan(&node, 0, 0);
    assert_mib(job->level_bytes, 320);
    ck_assert(isinf(job->high_bytes));
}

TEST(a_slow_leak_that_nothing_holds_back_is_not_left_to_its_last_megabytes) {
    AUTO_LENDING node = fake_lending(2048, false);
    struct loan *job = fake_job(&node, 256);
    job->can_throttle = false;
    for (int held = 240; held <= 249; held++) {
        job->found.held_bytes = held * MIB;
        fake_plan(&node, 0.3, 0);
        assert_mib(job->level_bytes, held < 248 ? 256 : 320);
    }
}

TEST(files_that_a_bystander_has_mapped_are_not_lent) {
    AUTO_LENDING node = fake_lending(2000, true);
    fake_job(&node, 1700)->found.mapped_bytes = 1540 * MIB;
    struct loan *job = fake_job(&node, 256);
    grow(&node, job, 300, 0);
    assert_mib(job->level_bytes, 256);
}

/* Three borrowers, of which the first has worked the least, on 4000 MiB with a reserve of 400. */
static void borrow(struct lending *node, const double held[3]) {
    for (int i = 0; i < 3; i++) {
        struct loan *job = fake_job(node, ceil(held[i] / 1.3));
        job->work_seconds = 100 * (i + 1);
        grow(node, job, held[i], 0);
    }
}

static void assert_stopped(const struct lending *node, const char *expected) {
    char found[4] = "";
    VEC_EACH (job, &node->loans)
        TEXT_APPEND(found, "%c", job->level_bytes == job->own_bytes ? 'x' : '-');
    ck_assert_str_eq(found, expected);
}

TEST(unused_loans_go_first_and_then_the_borrowers_that_lose_the_least) {
    AUTO_LENDING node = fake_lending(4000, true);
    borrow(&node, (double[]){300, 300, 300});
    fake_plan(&node, 1, 2790);
    assert_stopped(&node, "---");
    assert_mib(node.loans.at[0].level_bytes, 301);
    assert_mib(node.loans.at[2].level_bytes, 347);
    fake_plan(&node, 1, 2950);
    assert_stopped(&node, "x--");
    fake_plan(&node, 0.1, 2950); /* The first has yet to die, which must cost no other its life. */
    assert_stopped(&node, "x--");
    fake_plan(&node, 0.1, 3250);
    assert_stopped(&node, "xx-");
}

TEST(of_borrowers_that_find_no_room_the_youngest_goes_on_to_its_limit_and_the_rest_wait) {
    AUTO_LENDING node = fake_lending(4000, true);
    borrow(&node, (double[]){300, 300, 300});
    struct loan *young = node.loans.at, *middle = young + 1, *old = young + 2;
    VEC_EACH (job, &node.loans)
        job->found.held_bytes = 340 * MIB;
    fake_plan(&node, 1, 2560);
    fake_plan(&node, 2, 2560); /* A job that had no loan may be dying. */
    ck_assert(isfinite(young->high_bytes));
    fake_plan(&node, 0.5, 2560);
    fake_plan(&node, 2, 2560); /* The kernel may keep it asleep for so long. */
    ck_assert(isinf(young->high_bytes) && isfinite(middle->high_bytes + old->high_bytes));
    fake_plan(&node, 0.6, 2560);
    ck_assert(isinf(middle->high_bytes) && isfinite(old->high_bytes));
    young->own_bytes = INFINITY;
    young->found.held_bytes = 0;
    fake_plan(&node, 0.1, 2560);
    assert_mib(old->level_bytes, 405);
    ck_assert(isfinite(middle->high_bytes));
}

TEST(no_second_borrower_is_refused_while_the_first_is_still_on_its_way_to_its_limit) {
    AUTO_LENDING node = fake_lending(4000, true);
    borrow(&node, (double[]){300, 300, 300});
    struct loan *young = node.loans.at, *middle = young + 1;
    VEC_EACH (job, &node.loans)
        job->found.held_bytes = 325 * MIB;
    fake_plan(&node, 0.6, 2615);
    fake_plan(&node, 2.5, 2615);
    for (int turn = 0; turn < 7; turn++) {
        /* It grows, and then takes a while to die at its limit. */
        young->found.held_bytes = turn < 3 ? young->found.held_bytes + MIB : young->level_bytes;
        fake_plan(&node, 0.6, 2615 - (young->found.held_bytes / MIB - 325));
        ck_assert(isinf(young->high_bytes) && isfinite(middle->high_bytes));
    }
}

TEST(what_borrowers_at_rest_do_not_use_is_lent_again) {
    AUTO_LENDING node = fake_lending(4000, true);
    borrow(&node, (double[]){300, 300, 300});
    struct loan *job = fake_job(&node, 128);
    fake_plan(&node, 1, 2500);
    fake_plan(&node, 2, 2500);
    grow(&node, job, 140, 2500);
    assert_mib(job->level_bytes, 160);
}

TEST(a_young_borrower_stays_if_an_older_one_must_go_and_that_is_enough) {
    AUTO_LENDING node = fake_lending(4000, true);
    borrow(&node, (double[]){170, 1000, 300});
    fake_plan(&node, 1, 2800);
    assert_stopped(&node, "-x-");
}

TEST(no_borrower_is_stopped_because_another_job_freed_its_memory_while_the_node_was_read) {
    AUTO_LENDING node = fake_lending(4000, false);
    borrow(&node, (double[]){300, 300, 300});
    node.uncertain_bytes = 500 * MIB;
    fake_plan(&node, 1, 3100);
    assert_stopped(&node, "---");
    node.uncertain_bytes = 0;
    fake_plan(&node, 1, 3100);
    assert_stopped(&node, "x--");
    fake_hold(&node, node.loans.at, 5); /* Its limit still counts, until its cgroup has gone. */
    fake_plan(&node, 1, 3100);
    assert_stopped(&node, "x--");
}
