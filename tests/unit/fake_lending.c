#include "fake_lending.h"

struct lending fake_lending(double ram, bool guaranteed) {
    return (struct lending){.now = 1000,
                            .reserve_bytes = ram / 10 * MIB,
                            .least_total_bytes = ram * MIB,
                            .sets_scores = guaranteed,
                            .guaranteed = guaranteed,
                            .lends_idle = guaranteed,
                            .may_recall = true};
}

struct loan *fake_job(struct lending *node, double own) {
    static uint64_t inode;
    struct loan *job = VEC_ADD(&node->loans, loan_begin("/htcondor/job@n", ++inode));
    ck_assert_ptr_nonnull(job);
    job->own_bytes = job->level_bytes = job->found.max_bytes = own * MIB;
    job->ceiling_bytes = 2 * own * MIB;
    job->can_throttle = true;
    return job;
}

void fake_hold(struct lending *node, struct loan *job, double held) {
    job->found.held_bytes = job->found.charged_bytes = held * MIB;
    demand_follow(&job->demand, &job->found, node->now);
}

void fake_plan(struct lending *node, double seconds, double other) {
    node->now += seconds;
    node->available_bytes = node->capacity_bytes = node->least_total_bytes - other * MIB;
    VEC_EACH (job, &node->loans) {
        if (seconds > 0)
            demand_follow(&job->demand, &job->found, node->now);
        node->available_bytes -= job->found.held_bytes;
    }
    loans_plan(node);
    VEC_EACH (job, &node->loans) {
        job->found.max_bytes = job->level_bytes;
        job->found.high_bytes = job->high_bytes;
    }
}
