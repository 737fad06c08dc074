#include "condor/pool_size.h"
#include "sizing/advice.h"
#include "unit.h"

#define JOB "ClusterId = 1\nRequestMemory = 1000\nMemoryProvisioned = 1024\n"
#define DONE JOB "JobStatus = 4\nCompletionDate = 5\nExitCode = 0\nProcId = 0\n"
#define KILLED_AT_1024                                                                             \
    "HoldReasonCode = 34\nHoldReason = \"Job has gone over cgroup memory limit of 1024 "           \
    "megabytes.\"\n"

static struct advice advise(const char *ads) {
    struct siblings set = {0};
    char problem[PROBLEM_SIZE];
    FILE *file = fmemopen((char *)ads, strlen(ads), "r");
    ck_assert_msg(job_ads_read(file, siblings_add, &set, problem), "%s", problem);
    fclose(file);
    struct advice advice = advice_for((struct sibling_group){set.jobs.at, set.jobs.count});
    siblings_free(&set);
    return advice;
}

TEST(advice_allows_for_all_that_the_node_knew) {
    static const struct {
        const char *more;
        double mib;
    } CASES[] = {
        {"", 128},
        {"SlotmemPeakBoundUsage = 400\n", 480},
        {"SlotmemStarvedUsage = 1024\n", 1024},
        {"SlotmemKilledUsage = 1024\n", 1536},
        {"SlotmemKilledUsage = 200\n", 240}, /* A later run, in a larger slot, had room. */
        {"ResidentSetSize_RAW = 819200\nSlotmemOvercountUsage = 701\n", 128},
        {"ResidentSetSize_RAW = 819200\nSlotmemOvercountUsage = 1\n", 960},
        {"ResidentSetSize = 819200\nSlotmemOvercountUsage = 1\n", 960},
        {"ResidentSetSize_RAW = 819200\n", 960},
        {"SlotmemPriorPeakUsage = 100\n", 128},
        {"SlotmemPriorPeakUsage = 70\n", 160}, /* It was still rising. */
        {"SlotmemPriorPeakUsage = 1\n", 192},  /* Only one sample saw it. */
        {"SlotmemPriorPeakUsage = 0\n", 1024}, /* And it had no cgroup. */
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        ck_assert_double_eq(
            advise(FORMAT(DONE "SlotmemPeakUsage = 100\n%s", CASES[i].more)).request_mib,
            CASES[i].mib);
}

TEST(a_job_that_did_not_succeed_lowers_no_request) {
    const char *ends[] = {"JobStatus = 2\n", "JobStatus = 3\nEnteredCurrentStatus = 5\n",
                          "JobStatus = 4\nCompletionDate = 5\nExitCode = 1\n"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_unknown(
            advise(FORMAT(JOB "ProcId = 0\nSlotmemPeakUsage = 5\n%s", ends[i])).request_mib);
        ck_assert_double_eq(
            advise(FORMAT(JOB "ProcId = 0\nSlotmemPeakUsage = 2000\n%s", ends[i])).request_mib,
            2432);
    }
}

TEST(a_held_sibling_raises_the_advice_above_its_slot) {
    struct advice advice =
        advise(DONE "SlotmemPeakUsage = 100\n\n" JOB "ProcId = 1\nJobStatus = 5\n" KILLED_AT_1024
                    "SlotmemPeakUsage = 9\n\n" DONE "MemoryUsage = 300\n\n" DONE "\n");
    ck_assert_double_eq(advice.request_mib, 1536);
    assert_mib(advice.median_peak_bytes, 300);
    assert_mib(advice.sizing.peak_bytes, 1024);
    ck_assert_uint_eq(advice.lost_runs, 1);
    ck_assert_uint_eq(advice.by_htcondor, 1);
}

TEST(peaks_are_counted_by_tenths_of_the_request) {
    struct advice advice =
        advise(DONE "SlotmemPeakUsage = 99\n\n" DONE "SlotmemPeakUsage = 100\n\n" DONE
                    "SlotmemPeakUsage = 1000\n\n" DONE "SlotmemPeakUsage = 1001\n\n" DONE
                    "SlotmemPeakUsage = 900\nSlotmemKilledUsage = 1024\n\n" DONE "\n");
    const unsigned expected[] = {1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 2};
    ck_assert_mem_eq(advice.histogram, expected, sizeof expected);
}

static double advice_on_node(double peak_mib, const char *how, bool stopped) {
    struct ended_job run = {8192 * MIB, 8192 * MIB, peak_mib * MIB, 1,
                            .peak_upper_bytes = 1.02 * peak_mib * MIB};
    struct sibling job = advice_run_on_node(&run, how, stopped);
    return advice_for((struct sibling_group){&job, 1}).request_mib;
}

TEST(a_node_takes_no_advice_from_a_run_that_ended_early) {
    ck_assert_double_eq(advice_on_node(20, "exit 0", false), 48);
    const char *ends[] = {"exit 1", "signal 11", "unknown"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        assert_unknown(advice_on_node(20, ends[i], false));
    assert_unknown(advice_on_node(20, "exit 0", true));
    ck_assert_double_eq(advice_on_node(20, "oom", false), 12288);
}

TEST(a_node_advises_a_stopped_job_what_its_hold_does) {
    ck_assert_double_eq(advice_on_node(10900, "signal 15", true), sizing_after_stop_mib(10900));
}

TEST(jobs_at_once_are_bound_by_memory_by_cores_and_by_static_slots) {
    struct slot_kind kinds[] = {{true, 8192, 16, 2}, {false, 2000, 1, 3}};
    pool_size pool = {kinds, COUNT_OF(kinds), 0};
    ck_assert_double_eq(pool_size_jobs(&pool, 4000, 4096, 1), 4);
    ck_assert_double_eq(pool_size_jobs(&pool, 2000, 2048, 1), 8 + 3);
    ck_assert_double_eq(pool_size_jobs(&pool, 100, 128, 1), 32 + 3);
    ck_assert_double_eq(pool_size_jobs(&pool, 100, 128, 8), 4);
    ck_assert_double_eq(pool_size_jobs(&pool, 9000, 9088, 1), 0);
    assert_unknown(pool_size_jobs(&pool, NAN, NAN, 1));
    assert_unknown(pool_size_jobs(&(pool_size){0}, 100, 128, 1));
}

TEST(a_node_does_not_advise_the_size_at_which_lowered_runs_failed) {
    struct sibling runs[] = {
        advice_run_on_node(&(struct ended_job){GIB, GIB, 300 * MIB, .run_seconds = 9}, "exit 0",
                           false),
        advice_run_on_node(&(struct ended_job){384 * MIB, 384 * MIB, 200 * MIB, .run_seconds = 9},
                           "exit 1", false)};
    struct sibling_group group = {runs, COUNT_OF(runs)};
    advice_find_shortfalls(group);
    ck_assert_double_eq(advice_for(group).request_mib, 1024);
}
