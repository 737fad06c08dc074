#include "account/gap.h"
#include "unit.h"

static unsigned causes(double condor, double peak, double shared, double cache, double live) {
    return gap_causes(&(struct gap_facts){condor * MIB, 100 * MIB, peak * MIB, shared * MIB,
                                          cache * MIB, live, !isnan(cache)});
}

TEST(gap_is_unknown_or_none) {
    ck_assert_uint_eq(causes(NAN, 100, 0, 0, 1), 1U << GAP_UNKNOWN);
    ck_assert_uint_eq(causes(104, 100, 0, 0, 1), 1U << GAP_NONE);
}

TEST(gap_below_is_age_or_shared_memory) {
    ck_assert_uint_eq(causes(5, 100, 0, NAN, 1), 1U << GAP_STALE);
    ck_assert_uint_eq(causes(5, 100, 90, NAN, 1), 1U << GAP_STALE | 1U << GAP_UNMAPPED);
}

TEST(gap_up_to_the_peak_needs_no_other_cause) {
    ck_assert_uint_eq(causes(300, 300, 0, 500, 8), 1U << GAP_MAXIMUM);
}

TEST(gap_above_the_peak_depends_on_how_htcondor_counts) {
    ck_assert_uint_eq(causes(800, 100, 0, 700, 8), 1U << GAP_SPIKE | 1U << GAP_CACHE);
    ck_assert_uint_eq(causes(800, 100, 0, NAN, 8),
                      1U << GAP_SPIKE | 1U << GAP_SHARED_TWICE | 1U << GAP_MAPPED_FILES);
    ck_assert_uint_eq(causes(800, 100, 0, NAN, 1), 1U << GAP_SPIKE | 1U << GAP_MAPPED_FILES);
}
