#include "action/elastic.h"
#include "base/file.h"
#include "linux/cgroup.h"
#include "store/marks.h"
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

TEST(a_loan_ends_at_the_factor_or_the_headroom) {
    const struct {
        double used, limit, headroom, factor;
        enum loan_kind kind;
        double raised;
    } CASES[] = {
        {200, 256, 9000, 2, LOAN_FULL, 512},      {200, 256, 9000, 1.5, LOAN_FULL, 384},
        {200, 256, 312, 2, LOAN_FULL, 512},       {200, 256, 100, 2, LOAN_PARTIAL, 300},
        {200, 256, 56, 2, LOAN_NO_HEADROOM, 256}, {400, 256, -10, 2, LOAN_NO_HEADROOM, 256},
        {200, 512, -10, 2, LOAN_NEEDLESS, 512},   {200, 900, 9000, 2, LOAN_NEEDLESS, 900},
        {200, 256, NAN, 2, LOAN_UNKNOWN, 256},    {NAN, 256, 9000, 2, LOAN_UNKNOWN, 256},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        struct job_values values = job(CASES[i].used, CASES[i].limit, CASES[i].headroom);
        struct loan loan = elastic_loan(values.at, CASES[i].factor);
        ck_assert_msg(loan.kind == CASES[i].kind, "case %zu: kind %d", i, loan.kind);
        assert_mib(loan.limit_bytes, CASES[i].raised);
    }
    struct loan unlimited = elastic_loan(job(200, NAN, 9000).at, 2);
    ck_assert_int_eq(unlimited.kind, LOAN_NEEDLESS);
    assert_unknown(unlimited.limit_bytes);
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
    ck_assert(elastic_hold_reason(values.at, reason, sizeof reason));
    assert_contains(reason, "used 350 MiB of memory and was allocated 256 MiB");
    assert_contains(reason, "request_memory = 525M");

    values.at[SLOT_SWAP] = 50 * MIB;
    ck_assert(elastic_hold_reason(values.at, reason, sizeof reason));
    assert_contains(reason, "request_memory = 600M");

    ck_assert(elastic_hold_reason(job(250, 256, 0).at, reason, sizeof reason));
    assert_contains(reason, "request_memory = 384M");

    ck_assert(!elastic_hold_reason(job(NAN, 256, 0).at, reason, sizeof reason));
    values.at[SLOT_ALLOCATED] = NAN;
    ck_assert(!elastic_hold_reason(values.at, reason, sizeof reason));
}

static void assert_file(int dir, const char *name, const char *expected) {
    char text[64];
    ck_assert_int_gt(file_peek(dir, name, text, sizeof text), 0);
    ck_assert_str_eq(text, expected);
}

TEST(a_limit_only_ever_goes_up) {
    const char *dir = scratch_dir();
    AUTO_CLOSE int cgroup = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, 8192), -ENOENT);
    write_file(dir, "memory.max", "4096\n");
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, 8192), 0);
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, 4096), 0);
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, NAN), 0);
    assert_file(cgroup, "memory.max", "8192\n");
    write_file(dir, "memory.max", "max\n");
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, 8192), 0);
    assert_file(cgroup, "memory.max", "max\n");
    write_file(dir, "memory.max", "what\n");
    ck_assert_int_eq(cgroup_raise_limit(cgroup, false, 8192), -EBADMSG);
}

TEST(a_loan_on_v1_keeps_the_room_in_swap) {
    const char *dir = scratch_dir();
    AUTO_CLOSE int cgroup = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    write_file(dir, "memory.limit_in_bytes", "4096\n");
    write_file(dir, "memory.memsw.limit_in_bytes", "8192\n");
    ck_assert_int_eq(cgroup_raise_limit(cgroup, true, 16384), 0);
    assert_file(cgroup, "memory.limit_in_bytes", "16384\n");
    assert_file(cgroup, "memory.memsw.limit_in_bytes", "20480\n");
    write_file(dir, "memory.memsw.limit_in_bytes", "9223372036854771712\n");
    ck_assert_int_eq(cgroup_raise_limit(cgroup, true, 32768), 0);
    assert_file(cgroup, "memory.memsw.limit_in_bytes", "9223372036854771712\n");
}

static bool has_mark(struct marks marks, const char *kind, const struct identity *who) {
    json_auto_t *mark = mark_load(marks, kind, who);
    return mark;
}

TEST(a_mark_belongs_to_one_run_in_one_boot) {
    struct marks marks = {scratch_dir(), "boot"};
    const struct identity node = {0};
    const struct identity run = {.starter = 7, .starter_ticks = 100};
    struct builder content = builder_begin_for_boot("boot");
    ck_assert(mark_set(marks, MARK_STOP, &run, &content));
    content = builder_begin_for_boot("boot");
    ck_assert(mark_set(marks, MARK_GRANT, &node, &content));

    ck_assert(has_mark(marks, MARK_STOP, &run));
    ck_assert(!has_mark(marks, MARK_LOAN, &run));
    ck_assert(!has_mark(marks, MARK_STOP, &(struct identity){.starter = 7, .starter_ticks = 101}));
    ck_assert(!has_mark((struct marks){marks.run_dir, "next"}, MARK_STOP, &run));

    AUTO_CLOSE int no_processes = open(scratch_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    marks_sweep(marks, -1); /* A starter that cannot be read may still run. */
    ck_assert(has_mark(marks, MARK_STOP, &run));
    marks_sweep(marks, no_processes); /* It has yet to be counted. */
    ck_assert(has_mark(marks, MARK_STOP, &run));
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    ck_assert(!utimensat(AT_FDCWD, FORMAT("%s/marks/7-100.stop", marks.run_dir), long_ago, 0));
    marks_sweep(marks, no_processes);
    ck_assert(!has_mark(marks, MARK_STOP, &run));
    ck_assert(has_mark(marks, MARK_GRANT, &node));
}
