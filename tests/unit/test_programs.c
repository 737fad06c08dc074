/* A job's memory by program. Each name becomes a series, so their number must be bounded. */
#include "account/programs.h"
#include "base/text.h"
#include "fake_node.h"

TEST(the_five_largest_programs_and_the_rest_sum_to_used) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    for (int i = 0; i < 7; i++)
        FAKE(&node, 82 + i, 81, ALICE, FORMAT("prog%d", 10 + 6 * i), .anon_mib = 10 + 6 * i);
    fake_sample(&node, 2);
    char shown[256] = "";
    const struct job *job = fake_slot(&node, "slot1_1");
    for (size_t i = 0; i < job->totals.program_count; i++)
        TEXT_APPEND(shown, "%s=%g ", job->totals.programs[i].name,
                    job->totals.programs[i].bytes / MIB);
    ck_assert_str_eq(shown, "prog46=46 prog40=40 prog34=34 prog28=28 prog22=22 rest=26 ");
    assert_mib(fake_value(&node, SLOT_USED), 196);
}

enum { NAMES = 10000 };

/* One process takes so many names in turn, and `jobs` jobs divide them. The sample is taken once,
 * and only its last stage is repeated. Returns how many of the names were ever shown. */
static int names_shown(struct fake_node *node, int jobs) {
    struct ledger *ledger = &node->sampler.ledger;
    struct process *process = ledger_process(ledger, 82);
    struct job *job = ledger_job(ledger, process->verdict.job);
    int shown = 0;
    for (int number = 0; number < NAMES; number++) {
        if (number % (NAMES / jobs) == 0)
            memset(job->totals.named, 0, sizeof job->totals.named);
        memset(process->name, 0, sizeof process->name);
        TEXT_FORMAT(process->name, "p%d", number);
        ck_assert_int_eq(programs_compute(ledger), 0);
        shown += text_equal(job->totals.programs[0].name, process->name);
        assert_mib(job->totals.programs[0].bytes, 30);
    }
    return shown;
}

TEST(ten_thousand_program_names_in_one_job_make_a_bounded_number_of_series) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    ck_assert_int_eq(names_shown(&node, 1), PROGRAM_NAMES_PER_JOB);
}

TEST(ten_thousand_program_names_in_many_jobs_make_a_bounded_number_of_series) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    ck_assert_int_eq(names_shown(&node, 1000), MAX_PROGRAM_NAMES - 1); /* "work" was the first. */
    fake_sample(&node, 2);
    assert_contains(logged(), "program names are in use");
}

TEST(a_job_keeps_count_of_its_program_names_from_sample_to_sample) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    int shown = 0;
    for (pid_t pid = 100; pid < 100 + 2 * PROGRAM_NAMES_PER_JOB; pid++) {
        FAKE(&node, pid, 81, ALICE, FORMAT("p%d", pid), .anon_mib = 30);
        fake_sample(&node, 1);
        shown +=
            text_equal(fake_slot(&node, "slot1_1")->totals.programs[0].name, FORMAT("p%d", pid));
        fake_exit(&node, pid);
    }
    ck_assert_int_eq(shown, PROGRAM_NAMES_PER_JOB);
}
