/* Seeded histories of a busy node, with a kernel that kills as Linux does and a lender that is dead
 * much of the time. Without loans no job here would die within its allocation, so none may. */
#include "fake_lending.h"
#include "loan/scores.h"

enum { SEEDS = 150, STEPS = 600, OTHER_MIB = 100 };

struct history {
    struct lending node;
    uint64_t seed;
    double ram, advertised;
    bool lender_lives;
    unsigned bystanders_killed, borrowers_killed, loans;
};

/* Every third job is honest, and never comes so near its limit that it would be lent to. */
static bool is_honest(const struct loan *job) {
    return job->inode % 3 == 0;
}

static double sum(const struct history *it, bool of_limits) {
    double mib = 0;
    VEC_EACH (job, &it->node.loans)
        mib += (of_limits ? job->own_bytes : job->found.held_bytes) / MIB;
    return mib;
}

static void end(struct history *it, const struct loan *ended) {
    uint64_t inode = ended->inode;
    VEC_KEEP(job, &it->node.loans, job->inode != inode);
}

/* Each job's largest process is all of it, or an eighth. */
static double badness(const struct history *it, const struct loan *job) {
    return job->score + 1000 * job->found.held_bytes / (job->inode % 4 ? 1 : 8) / MIB / it->ram;
}

static void run_oom_killer(struct history *it) {
    while (sum(it, false) + OTHER_MIB > it->ram) {
        const struct loan *victim = it->node.loans.at;
        VEC_EACH (job, &it->node.loans)
            victim = badness(it, job) > badness(it, victim) ? job : victim;
        /* One whose limit has risen, and that stays within its allocation, goes after every
         * borrower.
         */
        ck_assert(!it->node.sets_scores || victim->score == 1000 ||
                  victim->found.held_bytes > victim->own_bytes ||
                  !VEC_FIND(job, &it->node.loans, job->score == 1000));
        *(loan_is_out(victim) ? &it->borrowers_killed : &it->bystanders_killed) += 1;
        end(it, victim);
    }
}

/* These are the rules that the startd's cron job puts in START. */
static void start_job(struct history *it) {
    double own = 128 << random_below(&it->seed, 5), lent = 0;
    VEC_EACH (job, &it->node.loans)
        lent += (job->level_bytes - job->own_bytes) / MIB;
    bool refused = it->node.guaranteed ? lent > 0 && !it->lender_lives &&
                                             own * MIB > scores_largest_unscored(&it->node)
                                       : sum(it, true) + own + lent > it->advertised;
    if (!refused && sum(it, true) + own <= it->advertised)
        fake_job(&it->node, own)->work_seconds = -it->node.now;
}

static void move_job(struct history *it, struct loan *job) {
    double most = is_honest(job) ? 0.98 * job->own_bytes / MIB : job->level_bytes / MIB - 1;
    uint32_t dice = random_below(&it->seed, 20);
    if (dice == 0)
        end(it, job);
    else
        fake_hold(&it->node, job, most * (dice < 14 ? 1 : random_below(&it->seed, 100) / 100.0));
}

static void check_plan(struct history *it) {
    VEC_EACH (job, &it->node.loans) {
        ck_assert(job->level_bytes >= job->own_bytes && job->level_bytes <= job->ceiling_bytes);
        ck_assert(job->stopped || job->level_bytes >= job->found.held_bytes);
        ck_assert(!job->stopped || job->found.held_bytes + MIB > job->own_bytes);
        ck_assert(!is_honest(job) || (job->level_bytes == job->own_bytes && job->score <= 800));
        ck_assert_int_ge(job->score, 50);
        it->loans += job->lent_at == it->node.now;
    }
    VEC_KEEP(job, &it->node.loans, job->found.held_bytes <= job->level_bytes);
}

static struct history play(bool guaranteed, bool sets_scores) {
    struct history it = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        it.seed = seed;
        it.ram = 2048 << seed % 3;
        it.advertised = it.ram - OTHER_MIB;
        it.node = fake_lending(it.ram, guaranteed);
        it.node.sets_scores = sets_scores;
        for (int step = 0; step < STEPS; step++) {
            it.lender_lives ^= random_below(&it.seed, 25) == 0;
            uint32_t which = random_below(&it.seed, (uint32_t)it.node.loans.count + 1);
            if (which < it.node.loans.count)
                move_job(&it, &it.node.loans.at[which]);
            else
                start_job(&it);
            run_oom_killer(&it);
            /* A limit that has fallen brings a second turn, in which the scores follow. */
            for (int turn = 0; it.lender_lives && turn < 2; turn++) {
                fake_plan(&it.node, turn ? 0.005 : 0.05 + random_below(&it.seed, 2), OTHER_MIB);
                check_plan(&it);
            }
        }
        VEC_FREE(&it.node.loans);
    }
    return it;
}

TEST(the_oom_killer_takes_only_borrowers) {
    struct history it = play(true, true);
    ck_assert_uint_eq(it.bystanders_killed, 0);
    ck_assert_uint_gt(it.borrowers_killed, 20);
    ck_assert_uint_gt(it.loans, 1000);
}

TEST(the_same_loans_with_htcondors_scores_kill_bystanders) {
    ck_assert_uint_gt(play(true, false).bystanders_killed, 5);
}

TEST(without_the_guarantee_the_node_never_runs_out) {
    struct history it = play(false, false);
    ck_assert_uint_eq(it.bystanders_killed + it.borrowers_killed, 0);
    ck_assert_uint_gt(it.loans, 100);
}
