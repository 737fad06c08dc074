#include "account/fit_survey.h"
#include "unit.h"

static struct fit_room room(double mib, double cpus) {
    return (struct fit_room){mib * MIB, cpus};
}

static struct fit cut(double request, double rounded, double required, double free, double cpus) {
    return fit_fill(&(struct fit_job){request * MIB, 1, .required_bytes = required * MIB},
                    &(struct fit_slot){true, false, room(rounded, 1), room(request, 1)},
                    room(free, cpus));
}

static struct fit whole(double request, double required, double size) {
    return fit_fill(&(struct fit_job){request * MIB, 1, .required_bytes = required * MIB},
                    &(struct fit_slot){0}, room(size, 1));
}

TEST(fit_three_large_jobs_leave_a_remainder) {
    struct fit fit = cut(2650, 2688, 0, 8564, 8);
    ck_assert_double_eq(fit.jobs, 3);
    assert_mib(fit.slot.bytes, 2688);
    assert_mib(fit.left.bytes, 500);
    ck_assert_int_eq(fit.stop, FIT_MEMORY);
}

TEST(fit_stops_at_the_last_core) {
    struct fit fit = cut(100, 128, 0, 4096, 4);
    ck_assert_double_eq(fit.jobs, 4);
    assert_mib(fit.left.bytes, 3584);
    ck_assert_int_eq(fit.stop, FIT_CPUS);
}

TEST(fit_grants_the_last_request_unrounded_unless_rounding_is_a_must) {
    struct fit fit = cut(750, 896, 0, 1700, 4);
    ck_assert_double_eq(fit.jobs, 2);
    assert_mib(fit.left.bytes, 54);
    assert_mib(cut(750, 896, 0, 800, 4).slot.bytes, 750);
    fit = fit_fill(&(struct fit_job){750 * MIB, 1, .required_bytes = 0},
                   &(struct fit_slot){true, true, room(896, 1), room(750, 1)},
                   (struct fit_room){1700 * MIB, 4});
    ck_assert_double_eq(fit.jobs, 1);
}

TEST(fit_a_requirement_is_met_by_what_is_free_and_does_not_size_the_slot) {
    struct fit fit = cut(500, 512, 2600, 4096, 8);
    ck_assert_double_eq(fit.jobs, 3);
    assert_mib(fit.slot.bytes, 512);
    ck_assert_int_eq(fit.stop, FIT_REQUIREMENT);
    ck_assert_double_eq(cut(500, 512, 2600, 2599, 8).jobs, 0);
}

TEST(fit_rounds_cores_too_and_drops_both_roundings_together) {
    struct fit fit =
        fit_fill(&(struct fit_job){100 * MIB, 1, .required_bytes = 0},
                 &(struct fit_slot){true, false, room(400, 2), room(100, 1)}, room(2000, 5));
    ck_assert(fit.jobs == 3 && fit.slot.cpus == 2 && fit.left.cpus == 0);
    assert_mib(fit.left.bytes, 1100);
}

TEST(fit_a_static_slot_is_taken_whole) {
    assert_mib(whole(500, 2600, 2650).slot.bytes, 2650);
    ck_assert_double_eq(whole(500, 2600, 2650).jobs, 1);
    ck_assert_int_eq(whole(500, 2600, 2000).stop, FIT_REQUIREMENT);
    ck_assert_int_eq(whole(2001, 0, 2000).stop, FIT_MEMORY);
    ck_assert_double_eq(whole(2001, 0, 2000).jobs, 0);
}

TEST(fit_is_unknown_without_a_size) {
    assert_unknown(cut(100, NAN, 0, 4096, 4).jobs);
    ck_assert_double_eq(cut(5000, NAN, 0, 4096, 4).jobs, 0);
    assert_unknown(cut(100, 0, 0, 4096, 4).jobs);
    assert_unknown(whole(100, 0, NAN).jobs);
}

TEST(fit_agrees_with_placing_jobs_one_by_one) {
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        unsigned request = 1 + random_below(&seed, 900);
        unsigned rounded = 1 + random_below(&seed, 1200);
        unsigned free = random_below(&seed, 8000);
        unsigned cpus = random_below(&seed, 12);
        unsigned required = random_below(&seed, 2) * random_below(&seed, 4000);
        struct fit fit = cut(request, rounded, required, free, cpus);
        unsigned jobs = 0;
        for (; jobs < cpus && request <= free && required <= free; jobs++)
            free -= rounded <= free ? rounded : request;
        ck_assert_double_eq(fit.jobs, jobs);
        assert_mib(fit.left.bytes, free);
    }
}

/* An idle partitionable slot of 4 GiB and 8 cores, which makes 512 MiB of a request. */
static struct slot_offer idle_slot(uint64_t node) {
    return (struct slot_offer){
        .node_key = node,
        .partitionable = true,
        .open = true,
        .free_bytes = 4 * GIB,
        .free_cpus = 8,
        .total_bytes = 4 * GIB,
        .total_cpus = 8,
        .admits_bytes = NAN,
        .cut = {.bytes = 512 * MIB, .cpus = 1, .plain_bytes = 500 * MIB, .plain_cpus = 1}};
}

TEST(fit_counts_only_the_jobs_that_a_node_short_of_memory_admits) {
    struct fit_survey survey = {.job = {500 * MIB, 1}};
    struct slot_offer offer = idle_slot(1);
    static const double ADMITS_AND_JOBS[][2] = {{NAN, 8},  {9000, 8}, {1012, 2},
                                                {1011, 1}, {499, 0},  {0, 0}};
    for (size_t i = 0; i < COUNT_OF(ADMITS_AND_JOBS); i++) {
        offer.admits_bytes = ADMITS_AND_JOBS[i][0] * MIB;
        struct slot_fit fit = fit_survey_slot(&survey, &offer);
        ck_assert_double_eq(fit.now.jobs, ADMITS_AND_JOBS[i][1]);
        ck_assert_double_eq(fit.empty.jobs, 8);
    }
}

TEST(fit_for_a_pool_counts_nodes_once_and_says_what_is_in_the_way) {
    struct slot_offer offers[] = {idle_slot(1), idle_slot(2), idle_slot(1),
                                  idle_slot(3), idle_slot(3), idle_slot(4)};
    offers[1].open = false;
    offers[3].free_cpus = 0;
    offers[4].admits_bytes = 100 * MIB;
    offers[5].total_bytes = offers[5].free_bytes = 400 * MIB;
    struct fit_survey survey = {.job = {500 * MIB, 1}, .smallest_request_bytes = GIB};
    for (size_t i = 0; i < COUNT_OF(offers); i++)
        ck_assert(fit_survey_add(&offers[i], &survey));
    fit_survey_finish(&survey);
    ck_assert(survey.nodes == 4 && survey.nodes_now == 1 && survey.nodes_empty == 3);
    ck_assert(survey.sums.jobs_now == 16 && survey.sums.jobs_empty == 40 && !survey.sums.unknown);
    ck_assert(survey.closed == 1 && survey.short_of_cores == 1 && survey.short_of_memory == 1);
    ck_assert(survey.kinds.count == 2 && survey.kinds.at[0].slots == 5);
    fit_survey_free(&survey);
}

TEST(fit_waits_for_no_slot_that_would_not_match_the_job) {
    struct slot_offer offers[] = {idle_slot(1), idle_slot(2), idle_slot(3)};
    offers[0].refuses_now = offers[1].refuses_now = offers[2].refuses_now = true;
    offers[1].refuses_empty = true;
    offers[1].free_bytes = offers[2].free_bytes = 0;
    struct fit_survey survey = {.job = {500 * MIB, 1}};
    for (size_t i = 0; i < COUNT_OF(offers); i++)
        ck_assert(fit_survey_add(&offers[i], &survey));
    ck_assert(survey.sums.jobs_now == 0 && survey.unmatched == 2 && survey.short_of_memory == 1);
    fit_survey_free(&survey);
}
