#include "account/fit.h"
#include "unit.h"

static struct fit cut(double request, double rounded, double required, double free, double cpus) {
    return fit_fill(&(struct fit_job){request * MIB, 1, required * MIB},
                    &(struct fit_slot){true, false, rounded * MIB},
                    (struct fit_room){free * MIB, cpus});
}

static struct fit whole(double request, double required, double size) {
    return fit_fill(&(struct fit_job){request * MIB, 1, required * MIB},
                    &(struct fit_slot){.rounded_bytes = NAN}, (struct fit_room){size * MIB, 1});
}

TEST(fit_three_large_jobs_leave_a_remainder) {
    struct fit fit = cut(2650, 2688, 0, 8564, 8);
    ck_assert_double_eq(fit.jobs, 3);
    assert_mib(fit.slot_bytes, 2688);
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
    assert_mib(cut(750, 896, 0, 800, 4).slot_bytes, 750);
    fit = fit_fill(&(struct fit_job){750 * MIB, 1, 0}, &(struct fit_slot){true, true, 896 * MIB},
                   (struct fit_room){1700 * MIB, 4});
    ck_assert_double_eq(fit.jobs, 1);
}

TEST(fit_a_requirement_above_the_cut_slot_is_never_met) {
    struct fit fit = cut(500, 512, 2600, 8000, 8);
    ck_assert_double_eq(fit.jobs, 0);
    ck_assert_int_eq(fit.stop, FIT_REQUIREMENT);
    assert_unknown(fit.slot_bytes);
    ck_assert_double_eq(cut(500, 512, 512, 1024, 8).jobs, 2);
}

TEST(fit_a_static_slot_is_taken_whole) {
    assert_mib(whole(500, 2600, 2650).slot_bytes, 2650);
    ck_assert_double_eq(whole(500, 2600, 2650).jobs, 1);
    ck_assert_int_eq(whole(500, 2600, 2000).stop, FIT_REQUIREMENT);
    ck_assert_int_eq(whole(2001, 0, 2000).stop, FIT_MEMORY);
    ck_assert_double_eq(whole(2001, 0, 2000).jobs, 0);
}

TEST(fit_is_unknown_without_a_size) {
    assert_unknown(cut(100, NAN, 0, 4096, 4).jobs);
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
        struct fit fit = cut(request, rounded, 0, free, cpus);
        unsigned jobs = 0;
        for (; jobs < cpus && request <= free; jobs++)
            free -= rounded <= free ? rounded : request;
        ck_assert_double_eq(fit.jobs, jobs);
        assert_mib(fit.left.bytes, free);
    }
}
