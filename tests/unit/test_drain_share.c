#include "condor/drain_share.h"
#include "unit.h"

#include <stdio.h>

#define DECIDE(claim, percent, ...)                                                                \
    drain_share_decide(&(pool_slots){(struct pool_slot[]){__VA_ARGS__},                            \
                                     COUNT_OF(((struct pool_slot[]){__VA_ARGS__})), 0},            \
                       (struct pool_slot){"me", false, claim}, percent)

TEST(a_node_goes_only_once_the_collector_shows_its_own_claim) {
    ck_assert_int_eq(DECIDE(0, 100, {"me", false, 0}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(7, 100, {"me", false, 0}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(7, 100, {"me", false, 6}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(7, 100, {"other", false, 0}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(7, 100, {"me", false, 9}, {"me", false, 7}).turn, TURN_GO);
}

TEST(the_later_claim_gives_way_and_the_earlier_waits_for_that) {
    ck_assert_int_eq(DECIDE(7, 50, {"me", false, 7}, {"z", false, 6}).turn, TURN_FULL);
    ck_assert_int_eq(DECIDE(7, 50, {"me", false, 7}, {"a", false, 8}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(7, 50, {"me", false, 7}, {"a", false, 7}).turn, TURN_FULL);
    ck_assert_int_eq(DECIDE(7, 50, {"me", false, 7}, {"z", false, 7}).turn, TURN_WAIT);
    ck_assert_int_eq(DECIDE(0, 50, {"me", false, 0}, {"z", false, 8}).turn, TURN_FULL);
}

TEST(a_node_counts_once_and_drains_if_any_of_its_slots_does) {
    struct drain_share share = DECIDE(7, 50, {"a", false, 0}, {"me", false, 7}, {"a", true, 0});
    ck_assert(share.turn == TURN_FULL && share.nodes == 2 && share.allowed == 1);
    ck_assert_int_eq(DECIDE(7, 100, {"a", true, 0}, {"me", false, 7}, {"a", true, 3}).turn,
                     TURN_GO);
    ck_assert_int_eq(DECIDE(7, 50, {"me", true, 7}, {"a", false, 0}).turn, TURN_GO);
}

TEST(the_cap_rounds_down_exactly) {
    static char names[1000][16];
    static struct pool_slot slots[1000];
    for (int i = 0; i < 1000; i++) {
        snprintf(names[i], sizeof names[i], "%03d", i);
        slots[i].node = names[i];
    }
    for (size_t nodes = 0; nodes <= 1000; nodes += nodes < 20 ? 1 : 245)
        for (size_t tenths = 0; tenths <= 1000; tenths++)
            ck_assert_uint_eq(drain_share_decide(&(pool_slots){slots, nodes, 0},
                                                 (struct pool_slot){.node = "me"},
                                                 (double)tenths / 10)
                                  .allowed,
                              nodes * tenths / 1000);
}

enum { MAX_NODES = 8, MAX_UPDATES = 512, STEPS = 400 };

/* A node sends its ad after each change. The ads reach the collector late, but in order. */
struct simulated_node {
    struct pool_slot now, sent[MAX_UPDATES];
    size_t sent_count, arrived;
    bool has_answer; /* It has asked the collector, and has yet to act on the answer. */
    enum drain_turn answer;
};

struct simulation {
    struct simulated_node nodes[MAX_NODES];
    size_t count, allowed;
    double percent;
    uint64_t seed;
};

static void begin(struct simulation *pool, uint64_t seed) {
    static const char *const NAMES[MAX_NODES] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    *pool = (struct simulation){.seed = seed};
    pool->count = 1 + random_below(&pool->seed, MAX_NODES);
    pool->percent = random_below(&pool->seed, 101);
    pool->allowed = pool->count * (size_t)pool->percent / 100;
    for (size_t i = 0; i < pool->count; i++)
        pool->nodes[i].now.node = pool->nodes[i].sent[0].node = NAMES[i];
}

static void change(struct simulated_node *node, bool draining, uint64_t claim) {
    node->now.draining = draining;
    node->now.claim = claim;
    node->sent[++node->sent_count] = node->now;
    node->has_answer = false;
}

/* Clocks differ, so claims come in any order and may tie. No node makes the same claim twice. */
static void claim(struct simulation *pool, struct simulated_node *node) {
    change(node, false,
           1 + node->sent_count + (uint64_t)random_below(&pool->seed, 3) * MAX_UPDATES);
}

static void ask_or_act(struct simulation *pool, struct simulated_node *node) {
    if (node->has_answer && node->answer != TURN_WAIT) {
        change(node, node->answer == TURN_GO, 0);
        return;
    }
    struct pool_slot shown[MAX_NODES];
    for (size_t i = 0; i < pool->count; i++)
        shown[i] = pool->nodes[i].sent[pool->nodes[i].arrived];
    node->answer =
        drain_share_decide(&(pool_slots){shown, pool->count, 0}, node->now, pool->percent).turn;
    node->has_answer = true;
}

static size_t draining(const struct simulation *pool) {
    size_t count = 0;
    for (size_t i = 0; i < pool->count; i++)
        count += pool->nodes[i].now.draining;
    return count;
}

TEST(no_order_of_claims_updates_and_answers_breaks_the_cap) {
    static struct simulation pool;
    unsigned at_the_cap = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        begin(&pool, seed);
        size_t most = 0;
        for (int step = 0; step < STEPS; step++) {
            struct simulated_node *node = &pool.nodes[random_below(&pool.seed, pool.count)];
            uint32_t event = random_below(&pool.seed, 20);
            if (event == 0) /* It heals, or its wait times out. */
                change(node, false, 0);
            else if (event < 10)
                node->arrived += node->arrived < node->sent_count;
            else if (node->now.claim)
                ask_or_act(&pool, node);
            else if (!node->now.draining)
                claim(&pool, node);
            most = draining(&pool) > most ? draining(&pool) : most;
        }
        ck_assert_msg(most <= pool.allowed, "seed %llu", (unsigned long long)seed);
        at_the_cap += most && most == pool.allowed && most < pool.count;
    }
    ck_assert_uint_gt(at_the_cap, 1000);
}

TEST(nodes_that_all_claim_at_once_fill_the_cap_and_none_waits_for_ever) {
    static struct simulation pool;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        begin(&pool, seed);
        for (size_t i = 0; i < pool.count; i++) {
            claim(&pool, &pool.nodes[i]);
            pool.nodes[i].arrived = 1;
        }
        for (size_t step = 0; step < 20 * pool.count; step++) {
            struct simulated_node *node = &pool.nodes[step % pool.count];
            if (node->now.claim)
                ask_or_act(&pool, node);
            node->arrived = node->sent_count;
        }
        ck_assert_msg(draining(&pool) == pool.allowed, "seed %llu", (unsigned long long)seed);
        for (size_t i = 0; i < pool.count; i++)
            ck_assert_uint_eq(pool.nodes[i].now.claim, 0);
    }
}
