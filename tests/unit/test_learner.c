#include "account/learner.h"
#include "unit.h"

static struct learner learner;

static struct sibling done(float peak) {
    return (struct sibling){
        .peak_mib = peak, .bound_mib = peak, .outgrown_mib = NAN, .measured = 1, .succeeded = 1};
}

static struct sibling stopped(float at) {
    return (struct sibling){.peak_mib = NAN, .bound_mib = NAN, .outgrown_mib = at};
}

static void begin(double requested) {
    learner = (struct learner){.requested_mib = requested};
}

/* Returns the size that follows, in mode `both`. */
static int add(int count, struct sibling job) {
    while (count--)
        learner_add(&learner, &job, 1000);
    return (int)learner_size(&learner, LEARN_BOTH, 2000).request_mib;
}

TEST(a_stopped_sibling_raises_until_its_real_need_is_known) {
    begin(1000);
    ck_assert_int_eq(add(1, stopped(1024)), 1536);
    ck_assert_int_eq((int)learner_size(&learner, LEARN_OFF, 2000).request_mib, 1000);
    begin(1000);
    ck_assert_int_eq(add(1, done(1024)), 1000);
    ck_assert_int_eq(add(1, done(1050)), 1280);
    begin(1000);
    struct sibling lighter_next_time = done(10);
    lighter_next_time.outgrown_mib = 1024;
    ck_assert_int_eq(add(1, lighter_next_time), 1280);
}

TEST(the_margin_shrinks_with_the_count_and_grows_with_the_spread) {
    begin(20000);
    ck_assert_int_eq(add(2, done(6000)), 20000);
    ck_assert_int_eq(add(1, done(6000)), 8064);
    ck_assert_int_eq(add(27, done(6000)), 6272);
    ck_assert_int_gt(add(1, done(1000)), 6272 + 256);
    ck_assert_int_eq((int)learner_size(&learner, LEARN_UP, 2000).request_mib, 20000);
}

TEST(one_outlier_is_soon_passed_over_and_in_a_week_forgotten) {
    begin(1000);
    ck_assert_int_eq(add(1, stopped(8000)), 12032);
    double later = 1001 + LEARNER_MAX_AGE_SECONDS;
    ck_assert_int_eq((int)learner_size(&learner, LEARN_BOTH, later).request_mib, 1000);
    ck_assert_int_eq(add(9, done(100)), 1000);
    ck_assert_int_eq(add(LEARNER_WINDOW, done(100)), 128);
}

TEST(only_proven_peaks_lower_and_any_bad_ending_stops_that) {
    begin(1024);
    struct sibling failed = done(100);
    failed.succeeded = false;
    ck_assert_int_eq(add(50, failed), 1024);
    ck_assert_int_eq(add(3, done(90)), 128);
    failed.peak_mib = 300;
    ck_assert_int_eq(add(1, failed), 512);
    /* A run that was too small only because it was lowered says nothing against the request. */
    ck_assert_int_eq(add(5, stopped(896)), 1024);

    begin(1024);
    struct sibling unmeasured = done(5);
    unmeasured.measured = false;
    ck_assert_int_eq(add(50, unmeasured), 1024);
}

TEST(an_upper_bound_holds_a_request_up_but_never_raises_it) {
    begin(1024);
    struct sibling cached = done(100);
    cached.bound_mib = 4000;
    ck_assert_int_eq(add(20, cached), 1024);
    begin(1024);
    struct sibling starved = done(100);
    starved.starved = true;
    ck_assert_int_eq(add(20, starved), 1024);
}
