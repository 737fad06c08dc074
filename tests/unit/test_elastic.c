#include "base/file.h"
#include "linux/cgroup_limit.h"
#include "linux/proc.h"
#include "loan/elastic.h"
#include "store/tags.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct job_values {
    double at[VALUE_COUNT];
};

/* In MiB, with 256 allocated. */
static struct job_values job(double used, double limit, double headroom) {
    struct job_values values;
    values_forget(values.at);
    values.at[SLOT_ALLOCATED] = 256 * MIB;
    values.at[SLOT_USED] = values.at[SLOT_PEAK] = used * MIB;
    values.at[SLOT_SWAP] = 0;
    values.at[SLOT_LIMIT] = limit * MIB;
    values.at[NODE_HEADROOM] = headroom * MIB;
    return values;
}

TEST(loans_are_withheld_in_whole_request_steps) {
    ck_assert_double_eq(elastic_withheld_mib(0), 0);
    ck_assert_double_eq(elastic_withheld_mib(1), 128);
    ck_assert_double_eq(elastic_withheld_mib(128 * MIB), 128);
    ck_assert_double_eq(elastic_withheld_mib(129 * MIB), 256);
}

TEST(the_hold_reason_asks_for_half_more_than_the_peak_or_the_allocation) {
    char reason[HOLD_REASON_SIZE];
    struct job_values values = job(350, NAN, 0);
    ck_assert(elastic_hold_reason(values.at, true, reason, sizeof reason));
    assert_contains(reason, "used 350 MiB of memory and was allocated 256 MiB");
    assert_contains(reason, "request_memory = 544M");
    assert_contains(reason, "the node could lend it no more");
    ck_assert(elastic_hold_reason(values.at, false, reason, sizeof reason));
    assert_contains(reason, "the node's policy lets it borrow no more");

    values.at[SLOT_SWAP] = 50 * MIB;
    ck_assert(elastic_hold_reason(values.at, true, reason, sizeof reason));
    assert_contains(reason, "request_memory = 608M");

    ck_assert(elastic_hold_reason(job(250, 256, 0).at, true, reason, sizeof reason));
    assert_contains(reason, "request_memory = 384M");

    ck_assert(!elastic_hold_reason(job(NAN, 256, 0).at, true, reason, sizeof reason));
    values.at[SLOT_ALLOCATED] = NAN;
    ck_assert(!elastic_hold_reason(values.at, true, reason, sizeof reason));
}

static void assert_file(int dir, const char *name, const char *expected) {
    char text[64];
    ck_assert_int_gt(file_peek(dir, name, text, sizeof text), 0);
    ck_assert_str_eq(text, expected);
}

TEST(a_loan_on_v1_keeps_the_room_in_swap) {
    const char *dir = scratch_dir();
    AUTO_CLOSE int cgroup = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    write_file(dir, "memory.limit_in_bytes", "4096\n");
    write_file(dir, "memory.memsw.limit_in_bytes", "8192\n");
    ck_assert_int_eq(cgroup_set_max(cgroup, true, 16384), 0);
    assert_file(cgroup, "memory.limit_in_bytes", "16384\n");
    assert_file(cgroup, "memory.memsw.limit_in_bytes", "20480\n");
    ck_assert_int_eq(cgroup_set_max(cgroup, true, 8192), 0);
    assert_file(cgroup, "memory.memsw.limit_in_bytes", "12288\n");
    write_file(dir, "memory.memsw.limit_in_bytes", "9223372036854771712\n");
    ck_assert_int_eq(cgroup_set_max(cgroup, true, 32768), 0);
    assert_file(cgroup, "memory.memsw.limit_in_bytes", "9223372036854771712\n");
}

static bool has_tag(struct tags tags, const char *kind, const struct identity *who) {
    json_auto_t *tag = tag_load(tags, kind, who);
    return tag;
}

TEST(a_tag_belongs_to_one_run_in_one_boot) {
    struct tags tags = {scratch_dir(), "boot"};
    const struct identity run = {.starter = 7, .starter_ticks = 100};
    struct builder content = builder_begin_for_boot("boot");
    ck_assert(tag_set(tags, TAG_STOP, &run, &content));

    ck_assert(has_tag(tags, TAG_STOP, &run));
    ck_assert(!has_tag(tags, TAG_LOAN, &run));
    ck_assert(!has_tag(tags, TAG_STOP, &(struct identity){.starter = 7, .starter_ticks = 101}));
    ck_assert(!has_tag((struct tags){tags.run_dir, "next"}, TAG_STOP, &run));

    AUTO_CLOSE int no_processes = open(scratch_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    tags_sweep(tags, -1); /* A starter that cannot be read may still run. */
    ck_assert(has_tag(tags, TAG_STOP, &run));
    tags_sweep(tags, no_processes); /* It has yet to be counted. */
    ck_assert(has_tag(tags, TAG_STOP, &run));
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    ck_assert(!utimensat(AT_FDCWD, FORMAT("%s/7-100.stop", tags_dir(tags).text), long_ago, 0));
    tags_sweep(tags, no_processes);
    ck_assert(!has_tag(tags, TAG_STOP, &run));
}

TEST(a_run_can_be_stopped_in_the_second_of_its_start) {
    double job_start = floor(clock_wall());
    AUTO_CLOSE int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    pid_t starter = fork();
    if (!starter)
        _exit(pause());
    struct proc_stat stat;
    ck_assert_int_eq(proc_read_stat_of(proc, starter, &stat), 0);
    struct identity who = {starter, .starter_ticks = stat.start_ticks};
    struct tags tags = {scratch_dir(), "boot"};
    int error = tag_stop(tags, proc, &who, "why", 50);
    kill(starter, SIGKILL);
    ck_assert_int_eq(error, 0);
    json_auto_t *tag = tag_load(tags, TAG_STOP, &who);
    ck_assert_double_gt(get_number(tag, "started_before"), job_start);
}
