#include "sizing/replay.h"
#include "unit.h"

static struct replay replay = {.max_request_mib = 16384, .lend_factor = 2};
static const struct replay_history *const history = &replay.history;
static const struct replay_score *const scores = replay.as_numbers;

#define KILLED_AT(mib)                                                                             \
    "LastHoldReasonCode = 34\nLastHoldReasonSubCode = 102\nLastHoldReason = \"Job has gone over "  \
    "cgroup memory limit of " #mib " megabytes.\"\n"

static void add_ad(const char *text) {
    char problem[PROBLEM_SIZE];
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    ck_assert_msg(job_ads_read(file, replay_add, &replay, problem), "%s", problem);
    fclose(file);
}

/* The job asks for 1,024 MiB, and runs for 10 seconds, unless `more` says otherwise. */
static void add(unsigned started, unsigned peak, const char *more) {
    add_ad(FORMAT("ClusterId = 1\nProcId = %.0f\nOwner = \"alice\"\nCmd = \"work\"\nJobStatus = 4\n"
                  "ExitCode = 0\nRequestMemory = 1024\nMemoryUsage = %u\n"
                  "JobCurrentStartDate = %u\nCompletionDate = %u\n%s\n",
                  replay.records, peak, started, started + 10, more));
}

static void add_many(unsigned count, unsigned started, unsigned peak, const char *more) {
    while (count--)
        add(started, peak, more);
}

static void run(void) {
    ck_assert(replay_run(&replay));
}

TEST(a_job_learns_only_from_siblings_that_ended_before_it_started) {
    add(100, 1200, "");
    add(110, 1200, "");
    add(200, 1200, "");
    run();
    ck_assert_double_eq(scores[REPLAY_UP].raised, 1);
    ck_assert_double_eq(scores[REPLAY_UP].spared, 1);
    ck_assert_double_eq(history->used, 3 * 1200 * 10);
    ck_assert_double_eq(history->as_requested, 3 * (1024 + 1536) * 10);
    ck_assert_double_lt(scores[REPLAY_UP].allocated, history->as_requested);
    /* Loans carry them, so nothing is raised, and nothing was stopped, so nothing is saved. */
    ck_assert_double_eq(scores[REPLAY_ELASTIC_UP].raised, 0);
    ck_assert(history->unstopped == 3 && !history->lost_jobs && !scores[REPLAY_UP].saved.jobs);
}

TEST(a_job_that_ran_twice_is_sized_at_its_first_start) {
    add_many(20, 100, 100, "");
    add(200, 100, "JobStartDate = 105\n");
    add(200, 100, "RemoteWallClockTime = 105\n");
    add(200, 100, "JobStartDate = 150\n");
    run();
    ck_assert_double_eq(scores[REPLAY_BOTH].lowered, 1);
}

TEST(a_replay_raises_no_job_above_the_largest_request) {
    replay.max_request_mib = 1024;
    add(100, 1200, "");
    add(200, 1200, "");
    run();
    ck_assert_double_eq(scores[REPLAY_UP].raised, 0);
}

TEST(a_lowered_run_that_is_too_small_ends_the_lowering_unless_a_loan_carries_it) {
    add_many(100, 100, 100, "");
    add(200, 250, "");
    add(300, 100, "");
    run();
    const struct replay_score *hard = &scores[REPLAY_BOTH], *lent = &scores[REPLAY_ELASTIC_BOTH];
    ck_assert(hard->lowered == 1 && hard->reruns == 1 && hard->carried == 0);
    ck_assert_double_eq(hard->allocated, history->as_requested + 128 * 10);
    ck_assert(lent->lowered == 2 && lent->reruns == 1 && lent->carried == 1);
    ck_assert_double_eq(lent->allocated, hard->allocated - (1024 - 384) * 10);
    ck_assert_double_eq(replay.set.jobs.at[101].learned_mib, 384);
    ck_assert(!scores[REPLAY_UP].lowered && !scores[REPLAY_ELASTIC].lowered);
}

TEST(no_loan_carries_a_run_past_the_lend_factor) {
    add_many(100, 100, 100, "");
    add(200, 257, "");
    add(300, 100, "");
    run();
    ck_assert(scores[REPLAY_ELASTIC_BOTH].lowered == 1 && !scores[REPLAY_ELASTIC_BOTH].carried);
}

TEST(a_lowered_job_that_fails_runs_twice_and_ends_the_lowering) {
    add_many(100, 100, 100, "");
    add(200, 50, "ExitCode = 1\n");
    add(300, 100, "");
    run();
    const struct replay_score *score = &scores[REPLAY_ELASTIC_BOTH];
    ck_assert(score->lowered == 1 && score->failure_reruns == 1 && !score->reruns);
    ck_assert_double_eq(score->allocated, history->as_requested + 128 * 10);
}

TEST(losses_are_counted_and_a_policy_saves_only_what_it_would_have_fitted) {
    add(1000, 2000, KILLED_AT(1024) "RequestCpus = 4\nRemoteWallClockTime = 110\n");
    add(1000, 2100, KILLED_AT(1024) "RemoteWallClockTime = 60\n");
    add(1000, 900, KILLED_AT(1024) "JobStatus = 3\nLastRemoteWallClockTime = 7\n");
    add(1000, 1100, KILLED_AT(1024));
    add(1000, 200,
        "LastHoldReasonCode = 34\nRemoteWallClockTime = 11\nLastHoldReason = \"Job has gone over "
        "memory limit of 1024 megabytes. Peak usage: 200 megabytes.\"\n");
    add(1000, 200, "LastHoldReasonCode = 34\nLastHoldReasonSubCode = 104\n");
    run();
    ck_assert(history->lost_jobs == 5 && history->untimed == 1 && !history->unstopped);
    ck_assert_double_eq(history->lost_core_seconds, 4 * 100 + 50 + 7 + 1);
    const struct replay_score *score = &scores[REPLAY_ELASTIC];
    ck_assert(score->saved.jobs == 2 && score->saved.core_seconds == 4 * 100);
    ck_assert(score->perhaps_saved.jobs == 1 && score->perhaps_saved.core_seconds == 7);
    ck_assert(!scores[REPLAY_UP].saved.jobs && !scores[REPLAY_UP].perhaps_saved.jobs);
}

TEST(a_stop_shows_a_need_that_the_peak_has_missed) {
    for (unsigned i = 1; i <= 10; i++)
        add(100 * i, 300,
            "LastHoldReasonCode = 34\nLastHoldReasonSubCode = 102\nRemoteWallClockTime = 20\n");
    run();
    ck_assert_double_eq(history->as_requested, 10 * (1024 + 1536) * 10);
    ck_assert_double_eq(scores[REPLAY_UP].saved.jobs, 9);
    ck_assert_double_eq(scores[REPLAY_ELASTIC].saved.jobs, 10);
    ck_assert_double_eq(scores[REPLAY_ELASTIC_BOTH].lowered, 0);
}

TEST(a_job_that_was_resized_is_replayed_from_its_owners_request) {
    add_many(10, 100, 400,
             KILLED_AT(128) "SlotmemFirstRequest = 1024\nSlotmemFellShort = \"it was held\"\n"
                            "MemoryProvisioned = 1024\n");
    add(200, 400,
        "SlotmemFirstRequest = 1024\nRequestMemory = 2048\nMemoryProvisioned = 2048\n"
        "SlotmemLearned = \"raised from 1024 to 2048 MiB\"\n");
    run();
    ck_assert_double_eq(history->as_requested, 11 * 1024 * 10);
    ck_assert_double_eq(replay.set.jobs.at[10].learned_mib, 512);
    ck_assert(history->lost_jobs == 10 && !scores[REPLAY_ELASTIC].saved.jobs);
}

TEST(expressions_are_scored_as_numbers_and_as_the_daemon_leaves_them) {
    add_many(10, 100, 100, "RequestMemory = 2 * 512\n");
    add(200, 100, "RequestMemory = Foo\nMemoryProvisioned = 1024\n");
    add(200, 100, "RequestMemory = 2 * 512\nSlotmemLearn = false\n");
    run();
    ck_assert(replay.evaluated == 11 && replay.taken_from_slot == 1);
    ck_assert(history->by_expression == 12 && scores[REPLAY_BOTH].lowered == 1);
    ck_assert_double_eq(scores[REPLAY_BOTH].allocated, (11 * 1024 + 128) * 10);
    ck_assert_double_eq(replay.as_written[REPLAY_BOTH].allocated, history->as_requested);
}

TEST(each_record_that_is_not_scored_has_its_cause) {
    add(100, 500, "");
    add_ad("ClusterId = 1\nProcId = 0\nOwner = \"alice\"\nJobStatus = 2\n\n");
    add_ad("ClusterId = 2\nProcId = 0\nJobStatus = 3\nRequestMemory = Foo\n\n");
    add(100, 500, "JobUniverse = 7\n");
    add(100, 500, "RequestMemory = Foo\n");
    add(100, 0, "");
    add(100, 500, "CompletionDate = 99\n");
    run();
    ck_assert(replay.records == 7 && history->scored == 1 && history->as_requested == 1024 * 10);
    for (size_t cause = 0; cause < LEFT_OUT_CAUSES; cause++)
        ck_assert_double_eq(history->left_out.jobs[cause], cause != LEFT_OUT_DAMAGED);
}

TEST(a_job_that_fitted_a_static_slot_is_charged_that_slot_once) {
    add_many(2, 100, 3500, "MemoryProvisioned = 4096\n");
    add(200, 3500, "MemoryProvisioned = 4096\n");
    run();
    ck_assert_double_eq(history->as_requested, 3 * 4096 * 10);
    ck_assert_double_eq(scores[REPLAY_UP].allocated, history->as_requested);
    ck_assert(!history->unstopped && !scores[REPLAY_UP].raised);
}

TEST(a_job_whose_owner_raised_it_after_a_hold_counts_at_the_size_that_it_outgrew) {
    add(100, 1500, "RequestMemory = 2048\nMemoryProvisioned = 2048\n" KILLED_AT(1024));
    run();
    ck_assert_double_eq(scores[REPLAY_ELASTIC].saved.jobs, 1);
}
