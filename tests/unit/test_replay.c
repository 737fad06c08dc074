#include "sizing/replay.h"
#include "unit.h"

static struct siblings set;

/* The job asks for 1,024 MiB, and runs for 10 seconds. */
static void add(uint32_t started, float peak) {
    struct sibling job = {.owner = "alice",
                          .program = "work",
                          .cluster = 1,
                          .proc = (uint32_t)set.jobs.count,
                          .started = started,
                          .ended = started + 10,
                          .run_seconds = 10,
                          .requested_mib = 1024,
                          .allocated_mib = 1024,
                          .peak_mib = peak,
                          .bound_mib = peak,
                          .outgrown_mib = NAN,
                          .succeeded = true,
                          .may_lower = true};
    ck_assert(VEC_ADD(&set.jobs, job));
}

static struct replay_score replay(double max_request_mib) {
    struct replay_score score;
    siblings_sort(&set);
    ck_assert(replay_run(&set, max_request_mib, &score));
    VEC_FREE(&set.jobs);
    set = (struct siblings){0};
    return score;
}

TEST(a_job_learns_only_from_siblings_that_ended_before_it_started) {
    add(100, 1200);
    add(105, 1200);
    add(200, 1200);
    struct replay_score score = replay(16384);
    ck_assert_double_eq(score.raised, 1);
    ck_assert_double_eq(score.spared, 1);
    ck_assert_double_eq(score.used, 3 * 1200 * 10);
    ck_assert_double_eq(score.as_requested, 3 * (1024 + 1536) * 10);
    ck_assert_double_lt(score.as_learned, score.as_requested);
}

TEST(a_replay_raises_no_job_above_the_largest_request) {
    add(100, 1200);
    add(200, 1200);
    ck_assert_double_eq(replay(1024).raised, 0);
}

TEST(a_lowered_job_that_does_not_fit_is_a_rerun) {
    for (int i = 0; i < 100; i++)
        add(100, 100);
    add(200, 1000);
    struct replay_score score = replay(16384);
    ck_assert_double_eq(score.lowered, 1);
    ck_assert_double_eq(score.reruns, 1);
    ck_assert_double_gt(score.as_learned, score.as_requested);
}

TEST(a_job_with_no_peak_is_not_scored) {
    add(100, NAN);
    add(100, 500);
    struct replay_score score = replay(16384);
    ck_assert_double_eq(score.scored, 1);
    ck_assert_double_eq(score.as_requested, 1024 * 10);
}
