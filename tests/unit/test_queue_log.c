#include "schedd/blame.h"
#include "schedd/queue_log.h"
#include "schedd/resizer.h"
#include "sizing/retry.h"
#include "sizing/rule.h"
#include "unit.h"

#include <stdarg.h>
#include <unistd.h>

static struct queue_log queue;
static struct job_table table;
static char path[PATH_MAX];

/* Appends to the log, and follows it. */
__attribute__((format(printf, 1, 2))) static void append(const char *format, ...) {
    if (!path[0])
        TEXT_FORMAT(path, "%s/job_queue.log", scratch_dir());
    FILE *file = fopen(path, "ae");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
    ck_assert_int_eq(queue_log_follow(&queue, path, &table), 0);
}

static struct job_ad job(int cluster, int proc) {
    struct job_ad ad;
    const struct queued *record = job_table_find(&table, (struct job_id){cluster, proc});
    ck_assert_ptr_nonnull(record);
    job_table_read(&table, record, &ad);
    return ad;
}

static void list_job(struct queued *record, void *text) {
    text_append(text, 200, " %d.%d", record->id.cluster, record->id.proc);
}

static void assert_changed(const char *expected) {
    char text[200] = "";
    job_table_take_changes(&table, list_job, text);
    ck_assert_str_eq(text, expected);
}

#define TWO_JOBS                                                                                   \
    "107 1 CreationTimestamp 5\n101 0.0 Job Machine\n105 \n101 0.2 Owner (empty)\n"                \
    "101 02.-1 Job Machine\n103 02.-1 Owner \"alice\"\n103 02.-1 RequestMemory 100\n"              \
    "103 02.-1 JobStatus 5\n103 02.-1 HoldReason \"submitted on hold\"\n"                          \
    "101 2.-2 ClusterPvt (empty)\n101 2.0 Job Machine\n101 2.1 Job Machine\n"                      \
    "103 2.1 requestmemory 2 * 100\n106 \n"

TEST(a_job_inherits_from_its_cluster_and_only_changes_are_visited) {
    append(TWO_JOBS);
    ck_assert_uint_eq(table.jobs, 2);
    assert_changed(" 2.0 2.1");
    assert_mib(job(2, 0).requested_bytes, 100);
    ck_assert(job(2, 1).own_expression);
    append("103 2.0 JobPrio 3\n103 2.0 JobStatus 1\n104 2.0 HoldReason\n103 2.1 Out \"x\"\n");
    assert_changed(" 2.0");
    struct job_ad first = job(2, 0);
    struct job_ad second = job(2, 1);
    ck_assert_str_eq(first.hold_reason, "");
    ck_assert_str_eq(second.hold_reason, "submitted on hold");
    append("103 2.0 JobStatus 1\n");
    assert_changed("");
    append("103 02.-1 RequestMemory 300\n");
    assert_changed(" 2.0 2.1");
    assert_mib(job(2, 0).requested_bytes, 300);
    ck_assert_uint_eq(queue.damaged_line, 0);
}

TEST(a_log_that_comes_byte_by_byte_reads_the_same) {
    for (const char *at = TWO_JOBS; *at; at++) {
        append("%c", *at);
        ck_assert(!table.jobs || queue.in_transaction || !at[1]);
    }
    ck_assert(table.jobs == 2 && !queue.damaged_line && !queue.in_transaction);
    assert_mib(job(2, 0).requested_bytes, 100);
}

static double left;

static void note_leaving(const struct job_ad *ad) {
    left = ad->ended;
}

TEST(a_compacted_log_is_read_afresh_after_the_old_ones_last_lines) {
    table.on_leaving = note_leaving;
    append(TWO_JOBS);
    uint32_t revision = job_table_find(&table, (struct job_id){2, 1})->revision;
    FILE *old = fopen(path, "ae");
    fputs("103 2.0 JobStatus 4\n103 2.0 CompletionDate 77\n102 2.0\n", old);
    fclose(old);
    unlink(path);
    append("107 2 CreationTimestamp 5\n101 2.1 Job Machine\n101 02.-1 Job Machine\n"
           "103 02.-1 RequestMemory 64\n");
    ck_assert(left == 77 && table.jobs == 1);
    assert_mib(job(2, 1).requested_bytes, 64);
    ck_assert_uint_gt(job_table_find(&table, (struct job_id){2, 1})->revision, revision);

    ck_assert_int_eq(truncate(path, 0), 0);
    append("101 3.0 Job Machine\n");
    ck_assert(table.jobs == 1 && job(3, 0).cluster == 3);
}

TEST(a_line_that_is_none_of_the_schedds_is_named) {
    const char *lines[] = {"108 2.0",    "",          "103 2.0", "103 2 A 1",        "103 2.x A 1",
                           "103x 2.0 A", "105 \n105", "hello",   "102 99999999999.0"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        queue.damaged_line = 0;
        append("%s\n", lines[i]);
        ck_assert_msg(queue.damaged_line == queue.lines, "\"%s\" was taken", lines[i]);
    }
}

static const struct retry_rules RULES = {0, 16384, 3, INFINITY, INFINITY};

static struct retry plan(void) {
    struct job_ad ad = job(2, 0);
    return retry_plan(&ad, &RULES, 1000);
}

/* Plays the schedd's and the daemon's parts, and decides anew at each step, as after a crash. */
TEST(whenever_the_daemon_dies_each_run_is_raised_once_and_three_are_retried) {
    append(TWO_JOBS);
    uint64_t seed = 7;
    double request = 100;
    for (int run = 1; run <= 4; run++) {
        double used = request + 1 + random_below(&seed, 200);
        append("103 2.0 NumShadowStarts %d\n103 2.0 NumHolds %d\n103 2.0 JobStatus 5\n"
               "103 2.0 MemoryUsage %.0f\n103 2.0 HoldReasonCode 26\n"
               "103 2.0 HoldReason \"MemoryUsage > RequestMemory\"\n",
               run, 5 + 3 * run, used);
        struct retry retry = plan();
        ck_assert_double_eq(job(2, 0).lost_runs, run);
        if (run == 4) {
            ck_assert_int_eq(retry.step, RETRY_REFUSE);
            return;
        }
        request = sizing_after_stop_mib(used);
        ck_assert(retry.step == RETRY_RESIZE && retry.request_mib == request &&
                  retry.number == run);
        append("103 2.0 RequestMemory %.0f\n103 2.0 SlotmemFirstRequest 100\n"
               "103 2.0 SlotmemRetries %d\n103 2.0 SlotmemRetriedRun %d\n",
               request, run, run);
        retry = plan();
        ck_assert(retry.step == RETRY_RELEASE && retry.request_mib == request);
        struct job_ad ad = job(2, 0);
        append("103 2.0 ReleaseReason \"%s\"\n",
               retry_release_reason(&retry, &ad, &RULES, false).text);
        ck_assert_int_eq(plan().step, RETRY_LEAVE);
        assert_mib(job(2, 0).requested_bytes, 100);
    }
}

TEST(a_release_for_the_nodes_sake_teaches_nothing_later) {
    append(TWO_JOBS "103 2.0 NumShadowStarts 1\n103 2.0 HoldReasonCode 34\n"
                    "103 2.0 HoldReason \"Job has gone over cgroup memory limit of 128\"\n");
    struct job_ad ad = job(2, 0);
    ck_assert_double_eq(ad.hold.reached_mib, 128);
    job_ad_blame_node(&ad);
    struct retry retry = retry_plan(&ad, &RULES, 1000);
    ck_assert(retry.step == RETRY_RELEASE && retry.request_mib == 100 && !retry.number);
    append("103 2.0 ReleaseReason \"%s\"\n104 2.0 HoldReason\n103 2.0 LastHoldReasonCode 34\n"
           "103 2.0 LastHoldReason \"Job has gone over cgroup memory limit of 128\"\n"
           "103 2.0 NumShadowStarts 2\n103 2.0 JobStatus 2\n",
           retry_release_reason(&retry, &ad, &RULES, false).text);
    assert_unknown(job(2, 0).hold.reached_mib);
    append("103 2.0 HoldReason \"Job has gone over cgroup memory limit of 128\"\n");
    ck_assert_double_eq(job(2, 0).hold.reached_mib, 128);
}

TEST(a_size_after_a_stop_is_half_more_and_at_most_a_sixteenth_above_that) {
    for (int mib = 171; mib < 100000; mib += 7) {
        double size = sizing_after_stop_mib(mib);
        ck_assert(size >= 1.5 * mib && size <= 1.5 * mib * 17 / 16 && fmod(size, 16) == 0);
    }
    ck_assert_double_eq(sizing_after_stop_mib(200), 304);
    assert_unknown(sizing_after_stop_mib(NAN));
}

TEST(a_nodes_list_of_kills_is_matched_by_slot_and_time) {
    const char *kills = "slot1_1:100:node,slot1_10:205:node,slot1_1:200:job,slot1_1:300:node";
    ck_assert_int_eq(blame_find(kills, "slot1_1", 150, 210), BLAME_JOB);
    ck_assert_int_eq(blame_find(kills, "slot1_1", 250, 310), BLAME_NODE);
    ck_assert_int_eq(blame_find(kills, "slot1_1", 201, 299), BLAME_NOT_YET);
    ck_assert_int_eq(blame_find("", "slot1_1", 0, 999), BLAME_NOT_YET);
}

TEST(a_nodes_peaks_are_matched_in_the_same_way_and_are_no_kills) {
    const char *peaks = "slot1_1:100:300,slot1_10:205:900,slot1_1:200:257";
    ck_assert_double_eq(blame_find_peak(peaks, "slot1_1", 150, 210), 257);
    assert_unknown(blame_find_peak(peaks, "slot1_1", 201, 299));
    ck_assert_int_eq(blame_find(FORMAT("slot1_1:200:node %s", peaks), "slot1_1", 0, 999),
                     BLAME_NODE);
}
