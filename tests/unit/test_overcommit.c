/* The plan on a node of 2000 MiB that overcommits, and so guarantees 1800. */
#include "../../experiments/overcommit/mixes.h"
#include "fake_lending.h"
#include "startd/overcommit_ad.h"

static struct lending node;

static void open_node(int mode) {
    VEC_FREE(&node.loans);
    node = fake_lending(2000, true);
    node.overcommit = (struct overcommit){mode, 1800 * MIB, .warm_up_seconds = 60,
                                          .promote_seconds = 180, .notice_seconds = 35};
    node.loans.at = calloc(node.loans.room = 16, sizeof *node.loans.at);
}

static struct loan *start(double mib, double held, enum truth may_give_way) {
    struct loan *job = fake_job(&node, mib);
    job->ceiling_bytes = 0;
    job->started_at = node.now;
    job->may_give_way = may_give_way;
    job->allocated_bytes = may_give_way == TRUTH_UNKNOWN ? NAN : mib * MIB;
    fake_hold(&node, job, held);
    return job;
}

static void end(struct loan *job) {
    *job = loan_begin("", 0);
}

/* `unseen` is what the startd has given to slots that have no cgroup. */
static void sample(double seconds, double unseen) {
    node.overcommit.allocated_bytes = unseen * MIB;
    VEC_EACH (job, &node.loans) {
        node.overcommit.allocated_bytes += isfinite(job->own_bytes) ? job->own_bytes : 0;
        job->work_seconds = node.now + seconds - job->started_at;
    }
    node.overcommit.review_due = true;
    fake_plan(&node, seconds, 50);
}

static struct overcommit_offer offer(void) {
    return overcommit_offer(&node, loans_spare(&node));
}

/* One letter for each job that has not ended. An X is being evicted. */
static void assert_jobs(const char *expected) {
    char found[17] = "";
    VEC_EACH (job, &node.loans)
        if (job->inode)
            TEXT_APPEND(found, "%c", job->stopped ? 'X' : "?goa"[job->backing]);
    ck_assert_str_eq(found, expected);
}

static struct loan *fill_node(int mode) {
    open_node(mode);
    for (int i = 0; i < 6; i++) {
        start(600, 50, TRUTH_YES);
        sample(70, 0);
    }
    return node.loans.at;
}

TEST(jobs_are_guaranteed_while_they_fit_and_the_others_are_first_in_the_oom_killers_order) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE), *young = start(200, 200, TRUTH_UNKNOWN);
    sample(1, 0);
    assert_jobs("gggooo?");
    ck_assert(job[3].score == 1000 && young->score == 850);
    /* Even at its full size it is behind a job that has started with the lender dead. */
    ck_assert_int_eq(job[0].score, 800 - 50 - 300);
}

TEST(a_young_job_counts_as_its_whole_slot) {
    open_node(OVERCOMMIT_LIVE);
    start(1200, 100, TRUTH_YES);
    sample(10, 0);
    assert_mib(offer().opportunistic_bytes, 1200 + 548);
    sample(50, 0);
    assert_mib(offer().opportunistic_bytes, 1200 + 1648);
    node.available_bytes = NAN;
    assert_mib(offer().opportunistic_bytes, 0);
}

TEST(nothing_is_decided_while_the_startds_slots_are_unknown) {
    open_node(OVERCOMMIT_LIVE);
    start(600, 50, TRUTH_YES);
    sample(10, NAN);
    assert_jobs("?");
}

TEST(the_cgroup_of_an_ended_job_takes_no_room_and_adds_nothing_to_the_offer) {
    open_node(OVERCOMMIT_LIVE);
    start(800, 0, TRUTH_UNKNOWN)->left_behind = true;
    start(1200, 100, TRUTH_YES);
    sample(70, -800);
    assert_jobs("?g");
    assert_mib(offer().opportunistic_bytes, 1200 + 1648);
}

TEST(a_node_whose_jobs_have_no_limit_takes_no_opportunistic_job) {
    fill_node(OVERCOMMIT_LIVE)->own_bytes = INFINITY;
    assert_mib(offer().opportunistic_bytes, 0);
}

TEST(room_is_offered_to_the_queue_and_then_goes_to_the_oldest) {
    end(fill_node(OVERCOMMIT_LIVE));
    sample(10, 0);
    start(600, 50, TRUTH_YES);
    sample(170, 0);
    assert_jobs("ggoooo");
    assert_mib(offer().guaranteed_bytes, 1800 + 2400);
    assert_mib(offer().room_bytes, 600);
    sample(10, 0);
    assert_mib(offer().guaranteed_bytes, 1800 + 1800);
    assert_mib(offer().room_bytes, 0);
    assert_jobs("ggoooo");
    sample(35, 0);
    assert_jobs("gggooo");
}

TEST(a_job_that_cannot_run_twice_gets_the_room_even_at_the_last_moment) {
    end(fill_node(OVERCOMMIT_LIVE));
    sample(10, 0);
    sample(180, 0);
    sample(30, 600); /* It has a slot, and transfers its input. */
    sample(600, 600);
    start(600, 50, TRUTH_NO);
    sample(10, 0);
    assert_jobs("ggooog");
}

TEST(one_that_has_started_without_room_is_never_evicted_and_gets_the_next_room) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    start(600, 590, TRUTH_NO);
    for (int i = 0; i < 3; i++)
        fake_hold(&node, &job[i], 450);
    sample(10, 0);
    assert_jobs("gggXXXa");
    end(job);
    sample(1, 0);
    assert_jobs("ggXXXg");
}

TEST(as_few_jobs_give_way_as_it_takes_and_those_that_lose_the_least) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    for (int i = 0; i < 6; i++)
        fake_hold(&node, &job[i], 305);
    sample(10, 0);
    assert_jobs("gggooo");
    fake_hold(&node, job, 500);
    sample(1, 0);
    assert_jobs("gggooX");
    ck_assert(job[5].eviction_due && job[5].level_bytes == job[5].own_bytes);
    sample(1, 0); /* It has yet to go, which must cost no other job its run. */
    assert_jobs("gggooX");
    end(&job[5]);
    fake_hold(&node, job, 50);
    sample(10, 0);
    assert_mib(offer().opportunistic_bytes, 0);
    sample(60, 0);
    ck_assert_double_gt(offer().opportunistic_bytes, 3000 * MIB);
}

TEST(opportunistic_jobs_give_way_before_a_borrower_loses_anything) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    job->ceiling_bytes = 1200 * MIB;
    fake_hold(&node, job, 599);
    sample(1, 0);
    fake_hold(&node, job, 620);
    for (int i = 1; i < 6; i++)
        fake_hold(&node, &job[i], 250);
    sample(1, 0);
    assert_jobs("gggooX");
    assert_mib(job->level_bytes, 750);
}

TEST(a_dry_run_changes_no_score_and_only_notes_who_would_have_gone) {
    struct loan *job = fill_node(OVERCOMMIT_DRY_RUN);
    for (int i = 0; i < 6; i++)
        fake_hold(&node, &job[i], 320);
    sample(10, 0);
    sample(10, 0);
    assert_jobs("gggooo");
    VEC_EACH (each, &node.loans)
        ck_assert(each->score == 800 && !each->eviction_due &&
                  each->would_have_gone == (each == &job[5]));
}

TEST(a_dry_run_spares_the_jobs_that_a_live_one_would) {
    for (int mode = OVERCOMMIT_DRY_RUN; mode <= OVERCOMMIT_LIVE; mode++) {
        struct loan *job = fill_node(mode);
        for (int i = 0; i < 5; i++)
            fake_hold(&node, &job[i], 380);
        sample(10, 0);
        for (int i = 0; i < 6; i++)
            ck_assert_int_eq(job[i].would_have_gone || job[i].evicted, i == 4);
    }
}

TEST(the_offer_says_when_a_job_could_start_that_htcondors_score_would_put_first) {
    open_node(OVERCOMMIT_LIVE);
    for (int i = 0; i < 8; i++) {
        start(300, 10, TRUTH_YES);
        sample(70, 0);
    }
    assert_jobs("ggggggoo");
    assert_unknown(offer().large_bytes);
    end(&node.loans.at[0]);
    assert_unknown(offer().large_bytes);
    end(&node.loans.at[1]);
    assert_mib(offer().large_bytes, 300);
    start(600, 10, TRUTH_NO);
    sample(10, 0);
    assert_jobs("ggggoog");
    assert_mib(offer().large_bytes, 300);
}

TEST(a_pause_leaves_the_opportunistic_jobs_as_they_are_and_makes_no_more) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    node.overcommit.mode = OVERCOMMIT_DRY_RUN;
    struct loan *later = start(600, 50, TRUTH_YES);
    sample(10, 0);
    ck_assert(job[5].score == 1000 && !later->gives_way && later->score == job->score);
    ck_assert_int_le(job->score, 1000 - 50 - 300);
}

TEST(a_job_that_was_let_in_before_a_pause_still_gives_way) {
    fill_node(OVERCOMMIT_LIVE);
    node.overcommit.mode = OVERCOMMIT_DRY_RUN;
    struct loan *late = start(600, 50, TRUTH_YES);
    late->admitted_at = node.now - 5;
    sample(10, 0);
    ck_assert(late->gives_way && late->score == 1000);
}

TEST(without_the_kernels_order_no_job_is_evicted_while_memory_is_free) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    node.guaranteed = node.lends_idle = false;
    sample(10, 0);
    assert_jobs("gggooo");
    for (int i = 0; i < 6; i++)
        fake_hold(&node, &job[i], 320);
    sample(1, 0);
    assert_jobs("gggooX");
}

TEST(a_job_that_outlasts_its_eviction_does_not_spare_the_next) {
    struct loan *job = fill_node(OVERCOMMIT_LIVE);
    for (int i = 0; i < 6; i++)
        fake_hold(&node, &job[i], 320);
    sample(1, 0);
    sample(6, 0);
    assert_jobs("gggoXo");
}

TEST(the_stored_table_keeps_each_jobs_backing) {
    fill_node(OVERCOMMIT_LIVE);
    const char *dir = scratch_dir();
    struct loan_table table = {.offer = offer(), .loans = node.loans};
    ck_assert_int_eq(
        document_save(dir, LOANS_FILE, loan_table_document(&table, "boot"), 0644, &(bool){0}), 0);
    ck_assert(loan_table_load(dir, "boot", &table));
    VEC_FREE(&node.loans);
    node.loans = table.loans;
    assert_jobs("gggooo");
    ck_assert(node.loans.at[5].gives_way);
    assert_mib(table.offer.guaranteed_bytes, 3600);
}

TEST(an_exempt_owners_name_stays_text_in_the_ad) {
    static char ad[16384];
    struct overcommit_facts facts = {.offer = {MIB, MIB},
                                     .lender_is_alive = true,
                                     .backing = "",
                                     .exempt_owners = "o\"b ops* x[0-9]",
                                     .exempt_slots = ""};
    overcommit_ad_append(ad, sizeof ad, &facts);
    assert_contains(ad, "regexp(\"^(o.b|ops.*|x.)(@.*)?$\", TARGET.User");
}

enum { JOBS = 200, RAM = 65536, LEAST_REQUEST = 2048 };

/* The lender is dead for ten minutes in each half hour. */
static bool is_dead_at_times(unsigned step) {
    return step % 180 >= 120;
}

TEST(no_guaranteed_job_is_killed_in_any_mix_though_some_are_without_the_policy) {
    unsigned gave_way = 0, killed_without = 0;
    for (uint64_t seed = 0; seed < MIX_COUNT; seed++) {
        struct task_curve *tasks = mix_make(&MIXES[seed], seed, JOBS, LEAST_REQUEST);
        struct tally tally =
            model_run(&(struct model){32, RAM, 3 * RAM, true, is_dead_at_times}, tasks, JOBS);
        ck_assert_uint_eq(tally.guaranteed_killed, 0);
        ck_assert_double_le(tally.most_guaranteed, RAM * (1 - RESERVE_SHARE) + 1);
        gave_way += tally.evicted + tally.killed;
        killed_without += model_run(&(struct model){32, RAM, .advertised = 3 * RAM}, tasks, JOBS)
                              .guaranteed_killed;
        mix_free(tasks, JOBS);
    }
    ck_assert(gave_way > 100 && killed_without > 100);
}

TEST(jobs_that_opt_out_wait_no_longer_than_on_a_node_that_advertises_what_this_one_backs) {
    for (uint64_t seed = 0; seed < MIX_COUNT; seed++) {
        struct mix mix = MIXES[seed];
        mix.opt_out_percent = 20;
        struct task_curve *tasks = mix_make(&mix, seed, JOBS, LEAST_REQUEST);
        struct model policy = {32, RAM, 3 * RAM, .has_policy = true};
        struct model plain = {32, RAM, .advertised = RAM * (1 - RESERVE_SHARE)};
        ck_assert_double_le(model_run(&policy, tasks, JOBS).opt_out_wait,
                            model_run(&plain, tasks, JOBS).opt_out_wait);
        mix_free(tasks, JOBS);
    }
}
