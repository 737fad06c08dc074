#include "loan/plan.h"
#include "unit.h"

/* A node whose jobs hold nothing yet. Sizes are in MiB here. */
static struct lending lending;
static double capacity;

static void node(double available, double reserve) {
    capacity = available * MIB;
    lending = (struct lending){
        .now = 1000, .reserve_bytes = reserve * MIB, .offer_shrinks = true, .may_stop = true};
}

static void holds(size_t job, double mib) {
    struct cgroup_limits *found = &lending.loans.at[job].found;
    found->held_bytes = found->proven_bytes = mib * MIB;
}

static void add_job(double own, double held) {
    double bytes = own * MIB;
    VEC_ADD(&lending.loans, (struct loan){.own_bytes = bytes,
                                          .level_bytes = bytes,
                                          .max_bytes = bytes,
                                          .high_bytes = INFINITY,
                                          .ceiling_bytes = 2 * bytes,
                                          .holdable = true});
    holds(lending.loans.count - 1, held);
}

static void end_job(size_t job) {
    lending.loans.at[job].own_bytes = 0;
    VEC_KEEP(loan, &lending.loans, loan->own_bytes);
}

static struct loan *plan(double seconds, bool uses_high) {
    lending.now += seconds;
    lending.available_bytes = capacity;
    VEC_EACH (loan, &lending.loans) {
        lending.available_bytes -= loan->found.held_bytes;
        loan->found.max_bytes = loan->max_bytes;
        loan->uses_high = uses_high;
    }
    loans_plan(&lending);
    return lending.loans.at;
}

TEST(a_job_borrows_in_steps_up_to_its_ceiling_and_repays_what_it_does_not_use) {
    node(2000, 200);
    add_job(256, 100);
    struct loan *job = plan(0, true);
    assert_mib(job->high_bytes, 254);
    assert_mib(job->max_bytes, 272);
    for (int level = 256; level < 512; level += 64) {
        holds(0, level - 1);
        assert_mib(plan(0, true)->level_bytes, level + 64);
    }
    holds(0, 300);
    assert_mib(plan(1, true)->level_bytes, 512);
    assert_mib(plan(10, true)->level_bytes, 428);
    holds(0, 100);
    assert_mib(plan(0, true)->level_bytes, 256);
    for (int held = 256; held <= 520; held += 4) {
        holds(0, held);
        plan(0, true);
    }
    ck_assert(job->end == LOAN_AT_CEILING && job->frozen_at);
    plan(60, true);
    ck_assert(job->end == LOAN_KILLED && !job->frozen_at && isinf(job->high_bytes));
    assert_mib(job->max_bytes, 256);
}

TEST(a_job_within_its_allocation_is_never_frozen) {
    node(600, 200);
    add_job(512, 512);
    plan(0, true);
    struct loan *job = plan(100, true);
    ck_assert(!job->frozen_at && !job->end);
    assert_mib(job->high_bytes, 512);
}

TEST(as_many_waiting_jobs_as_it_takes_are_stopped_together_and_the_rest_go_on) {
    node(60 * 272 + 1000, 3000);
    for (int i = 0; i < 60; i++)
        add_job(256, 260);
    ck_assert(!plan(0, true)[59].end);
    struct loan *jobs = plan(5, true);
    /* The reserve lacks 1280, and each stop frees 260 and spares a step of 64. */
    for (int i = 0; i < 60; i++)
        ck_assert_int_eq(jobs[i].end, i < 44 ? LOAN_GOES_ON : LOAN_NO_ROOM);
    lending.loans.count = 44;
    plan(5, true);
    VEC_EACH (job, &lending.loans)
        ck_assert(job->level_bytes == 320 * MIB && !job->frozen_at && !job->end);
}

TEST(a_loan_in_advance_leaves_what_new_jobs_are_offered_unless_grow_asked_for_it) {
    node(1000, 100);
    lending.unallocated_bytes = 500 * MIB;
    add_job(256, 10);
    assert_mib(plan(0, false)->max_bytes, 384);
    lending.loans.at[0].asked = true;
    assert_mib(plan(0, false)->max_bytes, 512);
    capacity = NAN;
    assert_mib(plan(0, false)->max_bytes, 256);
}

TEST(no_borrower_is_killed_because_another_job_freed_its_memory_during_the_review) {
    node(800, 100);
    add_job(256, 255);
    add_job(256, 0);
    plan(0, true);
    holds(0, 300);
    capacity -= 256 * MIB;
    lending.uncertain_bytes = 256 * MIB;
    ck_assert(!plan(0, true)->end);
    lending.uncertain_bytes = 0;
    ck_assert(plan(0, true)->end == LOAN_KILLED);
}

/* Jobs come, grow and go at random, on a node that takes more of them than it has memory for. */
TEST(the_limits_never_add_up_to_more_than_the_node_has_because_of_a_loan) {
    uint64_t seed = 12;
    unsigned lent = 0;
    node(2000, 200);
    for (int turn = 0; turn < 20000; turn++) {
        size_t which = random_below(&seed, 8);
        if (which >= lending.loans.count)
            add_job(128 << random_below(&seed, 3), 1);
        else if (random_below(&seed, 3) == 0)
            end_job(which);
        else if (!lending.loans.at[which].end)
            holds(which,
                  lending.loans.at[which].max_bytes / MIB * (9 + random_below(&seed, 2)) / 10);
        lending.may_stop = random_below(&seed, 4);
        plan(random_below(&seed, 4), lending.may_stop);
        double own = 0;
        double limits = 0;
        double margins_in_use = 0;
        VEC_EACH (loan, &lending.loans) {
            ck_assert(loan->max_bytes >= loan->own_bytes);
            ck_assert(loan->end != LOAN_KILLED || loan->found.held_bytes > loan->own_bytes);
            ck_assert(!loan->frozen_at || loan->found.held_bytes > loan->own_bytes || loan->end);
            if (loan->end == LOAN_KILLED)
                continue;
            own += loan->own_bytes;
            limits += loan->max_bytes;
            if (loan->found.held_bytes > loan->own_bytes || loan->frozen_at)
                margins_in_use += cgroup_max_margin(loan->level_bytes);
            lent += loan->level_bytes > loan->own_bytes;
        }
        ck_assert_msg(limits - margins_in_use <= fmax(own, capacity), "turn %d", turn);
        VEC_KEEP(loan, &lending.loans, loan->end != LOAN_KILLED);
    }
    ck_assert_uint_gt(lent, 1000);
}
