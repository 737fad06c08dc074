/* The lender's turns on a fixture tree, where a job of 128 MiB holds 127, beside one of 1024. */
#include "action/pause.h"
#include "base/task.h"
#include "linux/oom_score.h"
#include "loan/lender.h"
#include "loan/watchdog.h"
#include "unit.h"

#include <sys/stat.h>

#define BASE "/htcondor"
#define SMALL BASE "/condor_x_slot1_1@n"
#define LARGE BASE "/condor_x_slot1_2@n"
#define THIRD BASE "/condor_x_slot1_3@n"

static const char *root;
static struct host host;
static struct exemptions exempt;
static struct lender lender;
static double now = 1000;

static struct formatted dir_of(const char *cgroup) {
    return text_formatted("%s/sys/fs/cgroup%s", root, cgroup);
}

static double number_in(const char *dir, const char *name) {
    char text[32];
    ck_assert_int_gt(file_peek(AT_FDCWD, FORMAT("%s/%s", dir, name), text, sizeof text), 0);
    return text_after(text, "max") ? INFINITY : strtod(text, NULL);
}

static double limit_of(const char *cgroup) {
    return number_in(dir_of(cgroup).text, "memory.max") / MIB;
}

static int score_of(int pid) {
    return (int)number_in(root, FORMAT("proc/%d/oom_score_adj", pid));
}

static void add_process(const char *cgroup, int pid) {
    write_file(root, FORMAT("sys/fs/cgroup%s/cgroup.procs", cgroup), "%d\n", pid);
    write_file(root, FORMAT("proc/%d/oom_score_adj", pid), "800\n");
    write_file(root, FORMAT("proc/%d/cgroup", pid), "0::%s\n", cgroup);
}

static void hold(const char *cgroup, int mib) {
    write_file(dir_of(cgroup).text, "memory.stat", "anon %d\nfile 0\nshmem 0\n", mib << 20);
    write_file(dir_of(cgroup).text, "memory.current", "%d\n", mib << 20);
}

static void add_job(const char *cgroup, int pid, int limit, int held) {
    add_process(cgroup, pid);
    write_file(dir_of(cgroup).text, "memory.max", "%d\n", limit << 20);
    write_file(dir_of(cgroup).text, "memory.high", "max\n");
    write_file(dir_of(cgroup).text, "memory.events", "high 0\nmax 0\n");
    hold(cgroup, held);
}

static void make_node(void) {
    root = strdup(scratch_dir());
    write_file(root, "proc/meminfo", "MemAvailable: %d kB\n", 1700 << 10);
    write_file(root, "run/.keep", "\n");
    add_job(SMALL, 82, 128, 127);
    add_job(LARGE, 92, 1024, 10);
    host = (struct host){root, open(FORMAT("%s/proc", root), O_RDONLY | O_CLOEXEC), "boot",
                         .can_set_oom_scores = true, .cgroups = {.found = true, .top = "/"}};
    TEXT_COPY(host.cgroups.dir, dir_of("").text);
}

static void turn(double seconds) {
    for (int i = 0; i < 3; i++) {
        lender.survey_at = 0;
        lender_turn(&lender, now += i ? 0.01 : seconds);
        VEC_EACH (loan, &lender.lending.loans)
            task_result(loan->notes.lowering, 10);
    }
}

/* With no watchdog here, it lends what is unallocated, and sets the scores all the same. */
static void start(bool lends) {
    static char run_dir[PATH_MAX];
    TEXT_FORMAT(run_dir, "%s/run", root);
    VEC_FREE(&lender.changes);
    VEC_FREE(&lender.lending.loans);
    json_decref(lender.stored);
    lender = (struct lender){&host, run_dir, run_dir, .exempt = &exempt};
    ck_assert_int_eq(lender_open(&lender), 0);
    lender_set_terms(&lender, (struct terms){lends, 2, 200 * MIB, 2048 * MIB,
                                             .startd = {1, TRUTH_YES, .jobs_cgroup = BASE}});
    turn(1);
}

TEST(a_loan_sets_the_scores_and_outlasts_a_killed_lender_and_is_repaid) {
    make_node();
    add_process(SMALL "/own/inner", 83);
    start(true);
    ck_assert_double_eq(limit_of(SMALL), 160);
    ck_assert(score_of(82) == 888 && score_of(83) == 888 && score_of(92) == 338);
    ck_assert_uint_eq(lender.changes.count, 1);
    ck_assert_str_eq(lender.changes.at->incident.who.slot, "slot1_1");

    hold(SMALL, 150);
    start(false);
    turn(60);
    ck_assert_double_eq(limit_of(SMALL), 160);
    ck_assert(score_of(82) == 1000 && score_of(92) == 338);
    hold(SMALL, 100);
    turn(6);
    ck_assert_double_eq(limit_of(SMALL), 128);
    ck_assert(score_of(82) == 800 && score_of(83) == 800 && score_of(92) == 800);
}

TEST(nothing_changes_in_a_dry_run_under_a_pause_or_for_a_job_that_may_be_exempt) {
    make_node();
    start(false);
    ck_assert_double_eq(limit_of(SMALL), 128);
    pause_begin(lender.run_dir, lender.run_dir, INFINITY);
    start(true);
    ck_assert_double_eq(limit_of(SMALL), 128);
    pause_lift(lender.run_dir, lender.run_dir);
    TEXT_COPY(exempt.owners, "bob");
    turn(1);
    ck_assert_double_eq(limit_of(SMALL), 128);
    ck_assert(score_of(82) == 800 && score_of(92) == 800);
    exempt.owners[0] = '\0';
    turn(1);
    ck_assert_double_eq(limit_of(SMALL), 160);
}

TEST(no_limit_rises_unless_the_table_is_stored_first) {
    make_node();
    write_file(root, "run/" LOANS_FILE "/in-the-way", "\n");
    start(true);
    ck_assert_double_eq(limit_of(SMALL), 128);
    ck_assert_int_eq(lender.obstacle, OBSTACLE_CANNOT_WRITE);
    ck_assert(score_of(82) == 800 && score_of(92) == 800);
}

TEST(a_job_whose_processes_cannot_all_be_given_the_score_is_lent_nothing) {
    make_node();
    add_process(SMALL "/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/17", 83);
    start(true);
    ck_assert_double_eq(limit_of(SMALL), 128);
    ck_assert_int_eq(score_of(82), 800);
}

TEST(a_process_that_is_no_longer_in_the_cgroup_keeps_its_score) {
    make_node();
    write_file(root, "proc/82/cgroup", "0::/system.slice/sshd.service\n");
    AUTO_CLOSE int cgroup = cgroup_open(&host.cgroups, SMALL);
    ck_assert_int_eq(oom_score_set(&host, cgroup, SMALL, 1000), 0);
    ck_assert_int_eq(score_of(82), 800);
}

TEST(a_process_that_has_given_itself_the_highest_score_is_bound_to_it) {
    make_node();
    write_file(root, "proc/82/oom_score_adj", "1000 by itself\n");
    AUTO_CLOSE int cgroup = cgroup_open(&host.cgroups, SMALL);
    ck_assert_int_eq(oom_score_set(&host, cgroup, SMALL, 1000), 0);
    char text[32];
    file_peek(host.proc, "82/oom_score_adj", text, sizeof text);
    ck_assert_str_eq(text, "1000\n");
}

TEST(a_job_that_hides_a_process_costs_no_other_job_its_loan) {
    make_node();
    write_file(root, "proc/92/cgroup", "nothing that can be read\n");
    start(true);
    turn(60);
    ck_assert(lender.lending.guaranteed);
    ck_assert(!lender.scores_refused);
    ck_assert_uint_ge(lender.changes.count, 1);
    ck_assert_int_eq(lender.changes.at->kind, DECISION_LEND);
}

static const struct loan *loan_of(const char *cgroup) {
    return VEC_FIND(loan, &lender.lending.loans, text_equal(loan->cgroup, cgroup));
}

/* A sample finds a job in that cgroup, and no other. */
static void sample_with(const char *cgroup, double seconds) {
    struct terms terms = lender.terms;
    memset(&terms.jobs, 0, sizeof terms.jobs);
    terms.overcommits = true;
    VEC_ADD(&terms.jobs, (struct terms_job){loan_of(cgroup)->inode, .starter = 81});
    lender_set_terms(&lender, terms);
    turn(seconds);
}

TEST(a_cgroup_that_no_job_has_is_a_slot_only_until_a_sample_could_have_met_its_job) {
    make_node();
    start(true);
    turn(60);
    add_job(THIRD, 102, 512, 10);
    turn(1);
    sample_with(SMALL, 1);
    ck_assert(!loan_of(SMALL)->left_behind && loan_of(LARGE)->left_behind &&
              !loan_of(THIRD)->left_behind);
    sample_with(SMALL, 60);
    ck_assert(loan_of(THIRD)->left_behind);
    sample_with(THIRD, 1);
    ck_assert(loan_of(SMALL)->left_behind && !loan_of(THIRD)->left_behind);
}

TEST(the_watchdog_of_a_dead_lender_sees_whether_a_job_without_a_rank_is_at_risk) {
    make_node();
    start(true);
    struct loan_watchdog watchdog = {true, host,
                                     .table = {BASE, .offer = {1400 * MIB, 2048 * MIB}}};
    watchdog.table.offer.large_bytes = 300 * MIB;
    VEC_ADD(&watchdog.table.loans, *loan_of(LARGE));
    watchdog.table.loans.at->backing = BACKING_GUARANTEED;
    ck_assert_int_eq(loan_watchdog_turn(&watchdog, root, true).exposure, EXPOSED_NONE);
    add_job(THIRD, 102, 256, 10);
    ck_assert_int_eq(loan_watchdog_turn(&watchdog, root, true).exposure, EXPOSED_UNRANKED);
    add_job(THIRD, 102, 384, 10);
    ck_assert_int_eq(loan_watchdog_turn(&watchdog, root, true).exposure, EXPOSED_LARGE_JOB);
    assert_unknown(loan_watchdog_turn(&watchdog, root, false).overcommit.guaranteed_bytes);
    write_file(dir_of(THIRD).text, "cgroup.events", "populated 0\n");
    ck_assert_int_eq(loan_watchdog_turn(&watchdog, root, true).exposure, EXPOSED_NONE);
    VEC_FREE(&watchdog.table.loans);
}

TEST(a_limit_that_an_admin_has_raised_is_the_jobs_own) {
    make_node();
    hold(SMALL, 10);
    start(true);
    write_file(dir_of(SMALL).text, "memory.max", "%d\n", 300 << 20);
    turn(60);
    turn(60);
    ck_assert_double_eq(limit_of(SMALL), 300);
    ck_assert_int_eq(score_of(82), 800);
}

TEST(the_table_of_the_release_gives_up_its_margins_and_keeps_its_loan_and_is_thawed) {
    struct stat small, large;
    make_node();
    add_job(SMALL, 82, 206, 180);
    add_job(LARGE, 92, 1064, 10);
    write_file(dir_of(SMALL).text, "cgroup.freeze", "1\n");
    ck_assert(!stat(dir_of(SMALL).text, &small) && !stat(dir_of(LARGE).text, &large));
    write_file(root, "run/" LOANS_FILE,
               "{\"format\":1,\"boot_id\":\"boot\",\"unbacked_bytes\":0,\"loans\":["
               "{\"cgroup\":\"" SMALL "\",\"inode\":%lu,\"own_bytes\":%d,\"level_bytes\":%d,"
               "\"max_bytes\":%d,\"high_bytes\":%d,\"frozen_at\":990,\"end\":0},"
               "{\"cgroup\":\"" LARGE "\",\"inode\":%lu,\"own_bytes\":%d,\"level_bytes\":%d,"
               "\"max_bytes\":%d,\"high_bytes\":%d,\"frozen_at\":0,\"end\":0}]}",
               small.st_ino, 128 << 20, 192 << 20, 206 << 20, 192 << 20, large.st_ino, 1024 << 20,
               1024 << 20, 1064 << 20, 1016 << 20);
    start(false);
    ck_assert(limit_of(SMALL) == 206 && limit_of(LARGE) == 1024);
    ck_assert(score_of(82) == 1000 && score_of(92) == 338);
    ck_assert_double_eq(number_in(dir_of(SMALL).text, "cgroup.freeze"), 0);
    assert_mib(loan_table_own_limit(lender.run_dir, "boot", small.st_ino), 128);
}
