#include "condor/drain_share.h"

/* Each node's slots come together, and the first of them shows its drain or its latest claim. */
static int by_node(const void *a, const void *b) {
    const struct pool_slot *first = a;
    const struct pool_slot *second = b;
    int order = strcmp(first->node, second->node);
    if (!order)
        order = ORDER(second->draining, first->draining);
    return order ? order : ORDER(second->claim, first->claim);
}

static bool goes_before(const struct pool_slot *other, const struct pool_slot *me) {
    return other->draining || !me->claim || other->claim < me->claim ||
           (other->claim == me->claim && strcmp(other->node, me->node) < 0);
}

struct drain_share drain_share_decide(pool_slots *pool, struct pool_slot me, double percent) {
    size_t nodes = 0;
    size_t rivals = 0;
    size_t ahead = 0;
    bool claim_shown = false;
    VEC_SORT(pool, by_node);
    VEC_EACH (slot, pool) {
        bool first_of_node = slot == pool->at || strcmp(slot[-1].node, slot->node) != 0;
        nodes += first_of_node;
        if (strcmp(slot->node, me.node) == 0) {
            claim_shown |= me.claim && slot->claim == me.claim;
        } else if (first_of_node && (slot->draining || slot->claim)) {
            rivals++;
            ahead += goes_before(slot, &me);
        }
    }
    /* The number rounds down, but not for the error in a decimal fraction. */
    size_t allowed = (size_t)((double)nodes * percent / 100 + 1e-9);
    if (ahead >= allowed)
        return (struct drain_share){TURN_FULL, allowed, nodes};
    return (struct drain_share){claim_shown && rivals < allowed ? TURN_GO : TURN_WAIT, allowed,
                                nodes};
}
