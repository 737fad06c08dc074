#include "sample/meminfo_poll.h"

#include "linux/proc.h"

/* About as fast as a few processes can take memory. */
static const double FILL_BYTES_PER_SECOND = 4 * GIB;
static const double SHORTEST_WAIT_SECONDS = 0.25;

/* Early samples get this share of a core, and may take a few minutes' worth of it at once. */
static const double SHARE_OF_CORE = 0.005, MOST_SPENT_SECONDS = 1;

void meminfo_poll_reset(struct meminfo_poll *meminfo_poll, double now, double early_seconds) {
    double forgiven = SHARE_OF_CORE * (now - meminfo_poll->sampled_at);
    *meminfo_poll = (struct meminfo_poll){
        now, now, .spent_seconds = fmax(meminfo_poll->spent_seconds - forgiven, 0) + early_seconds};
}

static bool would_raise(const struct subject *node, const struct alert_rules *rules,
                        double fall_bytes, double leftover_bytes) {
    double values[VALUE_COUNT];
    memcpy(values, node->value, sizeof values);
    values[NODE_AVAILABLE] -= fall_bytes;
    values[NODE_HEADROOM] -= fall_bytes;
    values[NODE_LEFTOVER] += leftover_bytes;
    values[NODE_ZOMBIE_PRESSURE] = values[NODE_LEFTOVER] / values[NODE_TOTAL];
    return VEC_FIND(rule, rules,
                    !alert_is_for_jobs(rule) && !alert_means_room(rule) && rule->for_seconds == 0 &&
                        !node->alert[rule - rules->at].firing &&
                        alert_test(rule, values) == TRUTH_YES);
}

double meminfo_poll_wait(const struct meminfo_poll *meminfo_poll, const struct ledger *ledger,
                         const struct alert_rules *rules, double now, double interval) {
    const struct subject *node = &ledger->node;
    bool leftovers_live = node->value[NODE_LEFTOVER_PROCESSES] > 0;
    for (int doublings = 0; meminfo_poll->spent_seconds < MOST_SPENT_SECONDS; doublings++) {
        double wait = ldexp(SHORTEST_WAIT_SECONDS, doublings);
        double taken = 2 * wait * FILL_BYTES_PER_SECOND;
        if (!(2 * wait < interval))
            break;
        if (would_raise(node, rules, meminfo_poll->fall_bytes + taken,
                        meminfo_poll->leftover_bytes + (leftovers_live ? taken : 0)))
            return fmax(meminfo_poll->looked_at + wait - now, 0);
    }
    return INFINITY;
}

static bool a_leftover_has_run(const struct ledger *ledger) {
    return VEC_FIND(process, &ledger->processes,
                    process->verdict.kind == VERDICT_LEFTOVER &&
                        proc_cpu_nanoseconds(process->pid) != process->cpu_nanoseconds);
}

bool meminfo_poll_read(struct meminfo_poll *meminfo_poll, const struct sampler *sampler,
                       const struct alert_rules *rules) {
    const struct ledger *ledger = &sampler->ledger;
    double fall = ledger->node.value[NODE_AVAILABLE] -
                  host_read_room(&sampler->host, sampler->availability.jobs_cgroup).available_bytes;
    meminfo_poll->looked_at = sampler->pass.uptime();
    if (isnan(fall))
        return false;
    if (fall > meminfo_poll->fall_bytes + MIB && a_leftover_has_run(ledger))
        meminfo_poll->leftover_bytes += fall - meminfo_poll->fall_bytes;
    meminfo_poll->fall_bytes = fall;
    return would_raise(&ledger->node, rules, fall, meminfo_poll->leftover_bytes);
}
