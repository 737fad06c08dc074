#include "sizing/learner.h"
#include "unit.h"

static struct learner learner;
static struct sibling next; /* The job that is to be sized. */
static uint32_t added;

static void begin(double requested) {
    learner = (struct learner){.requested_mib = requested};
    next = (struct sibling){0};
}

static struct sibling done(float peak) {
    return (struct sibling){.requested_mib = (float)learner.requested_mib,
                            .allocated_mib = (float)sizing_slot_mib(learner.requested_mib),
                            .learned_mib = NAN,
                            .peak_mib = peak,
                            .bound_mib = peak,
                            .outgrown_mib = NAN,
                            .lost_seconds = NAN,
                            .measured = 1,
                            .succeeded = 1};
}

static struct sibling stopped(float at) {
    struct sibling job = done(NAN);
    job.outgrown_mib = at;
    job.succeeded = job.measured = false;
    return job;
}

static struct sibling done_in(float slot, float peak) {
    struct sibling job = done(peak);
    job.allocated_mib = job.learned_mib = slot;
    return job;
}

static int size(enum learn_mode mode, double now) {
    return (int)learner_size(&learner, &next, mode, now).request_mib;
}

/* Returns the size that follows, in mode `both`. */
static int add(int count, struct sibling job) {
    while (count--) {
        job.proc = added++;
        learner_add(&learner, &job, 1000);
    }
    return size(LEARN_BOTH, 2000);
}

TEST(a_stopped_sibling_raises_to_the_size_of_its_own_retry) {
    begin(1000);
    ck_assert_int_eq(add(1, stopped(1024)), (int)sizing_after_stop_mib(1024));
    ck_assert_int_eq(size(LEARN_OFF, 2000), 1000);
    ck_assert_int_eq(size(LEARN_UP, 1001 + LEARNER_MAX_AGE_SECONDS), 1000);
    begin(100);
    ck_assert_int_eq(add(1, stopped(128)), 384);
}

TEST(jobs_that_a_loan_carries_through_raise_nothing) {
    begin(1000);
    ck_assert_int_eq(add(20, done(1500)), 1000);
}

TEST(a_raise_is_made_only_while_it_costs_less_than_the_reruns) {
    begin(1024);
    add(5, done(900));
    ck_assert_int_eq(add(3, stopped(1024)), 1024);
    ck_assert_int_eq(add(3, stopped(1024)), 1536);
    ck_assert_int_eq(add(2, done_in(1536, 900)), 1024);

    /* A stop at the very start wastes less than one at the very end. */
    for (int late = 0; late <= 1; late++) {
        begin(1024);
        struct sibling rerun = done_in(1536, 1200);
        rerun.outgrown_mib = 1024;
        rerun.run_seconds = 100;
        rerun.lost_seconds = late ? 95 : 1;
        add(4, done(900));
        ck_assert_int_eq(add(4, rerun), late ? 1536 : 1024);
    }
}

TEST(a_raise_lasts_while_raised_siblings_need_it_and_never_ratchets) {
    begin(256);
    add(1, stopped(256));
    ck_assert_int_eq(add(2 * LEARNER_WINDOW, done_in(384, 380)), 384);
}

TEST(a_raised_job_that_was_not_measured_does_not_wear_the_raise_off) {
    begin(256);
    add(1, stopped(256));
    struct sibling brief = done_in(384, 1);
    brief.bound_mib = 384;
    brief.run_seconds = 2;
    ck_assert_int_eq(add(3, brief), 384);
    brief = done_in(384, NAN);
    brief.measured = false;
    ck_assert_int_eq(add(3, brief), 384);
}

TEST(a_job_that_fills_whatever_it_is_given_is_no_evidence_of_need) {
    begin(256);
    ck_assert_int_eq(add(1, stopped(256)), 384);
    add(1, done(230));
    ck_assert_int_eq(add(6, done_in(384, 345)), 256);
    /* Nor is one that has taken over a larger claim. */
    struct sibling lucky = done(900);
    lucky.allocated_mib = 1024;
    ck_assert_int_eq(add(20, lucky), 256);
}

TEST(the_margin_shrinks_with_the_count_and_grows_with_the_spread) {
    begin(20000);
    ck_assert_int_eq(add(2, done(6000)), 20000);
    ck_assert_int_eq(add(1, done(6000)), 7424);
    ck_assert_int_eq(add(27, done(6000)), 6400);
    ck_assert_int_gt(add(1, done(1000)), 6400);
    ck_assert_int_eq(size(LEARN_UP, 2000), 20000);
}

TEST(only_proven_peaks_lower_and_others_count_upward) {
    begin(1024);
    struct sibling failed = done(100);
    failed.succeeded = false;
    ck_assert_int_eq(add(500, failed), 1024);
    ck_assert_int_eq(add(3, done(90)), 128);
    ck_assert_int_eq(add(500, failed), 128);
    failed.peak_mib = 300;
    ck_assert_int_eq(add(1, failed), 384);

    begin(1024);
    struct sibling unmeasured = done(5);
    unmeasured.measured = false;
    ck_assert_int_eq(add(50, unmeasured), 1024);
}

TEST(once_a_lowered_run_has_ended_badly_the_group_is_lowered_no_more) {
    begin(1024);
    ck_assert_int_eq(add(20, done(90)), 128);
    struct sibling again = done(90);
    again.fell_short = true;
    ck_assert_int_eq(add(1, again), 1024);
    next.submission_key = 2;
    ck_assert_int_eq(add(3 * LEARNER_WINDOW, done(90)), 1024);
}

TEST(the_next_submission_starts_from_the_last_unless_that_was_a_trial) {
    begin(1024);
    next.submission_key = 2;
    ck_assert_int_eq(add(9, done(90)), 1024);
    ck_assert_int_eq(add(1, done(90)), 128);
    next.input_class = 1;
    ck_assert_int_eq(size(LEARN_BOTH, 2000), 128);
    next.input_class = 2;
    ck_assert_int_eq(size(LEARN_BOTH, 2000), 1024);

    begin(1000);
    next.submission_key = 2;
    ck_assert_int_eq(add(1, stopped(1024)), 1536);
}

TEST(a_submission_with_enough_ended_jobs_goes_by_its_own) {
    begin(1024);
    struct sibling own = done(90);
    own.submission_key = next.submission_key = 2;
    add(32, own);
    ck_assert_int_eq(add(20, stopped(1024)), 128);
}

TEST(a_workflows_next_attempt_starts_where_the_stopped_one_would_have) {
    begin(1000);
    struct sibling jobs[] = {done(NAN), stopped(1024), done(NAN), done(NAN), done(NAN)};
    for (uint32_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i].cluster = i;
        jobs[i].task_key = i == 3 ? 8 : 7;
        jobs[i].submission_key = i == 4 ? 2 : 1;
        jobs[i].ended = i == 1;
    }
    struct sibling_group group = {jobs, COUNT_OF(jobs)};
    siblings_pass_on_stops(group);
    VEC_EACH (job, &group)
        ck_assert_double_eq(job->least_mib, job->cluster == 2 ? 1536 : 0);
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
