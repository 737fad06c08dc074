#include "model.h"

#include "account/settings.h"
#include "loan/table.h"

#include <err.h>

/* One sample meets a job, and the next has the startd's word on it. */
enum { DESCRIBING_STEPS = 2, NOTICE_SECONDS = 3 * STEP_SECONDS + 5 };

/* This is how many idle jobs DAGMan keeps in the queue. */
enum { MAX_IDLE_JOBS = 1000 };

struct run {
    enum { RUN_IDLE, RUN_RUNNING, RUN_OVER } state;
    unsigned starts;
    size_t step;
    double started;
    bool finished;
};

/* A running job is a loan, whose inode is its place in the queue, from 1. */
struct node {
    const struct model *model;
    struct task_curve *tasks;
    struct run *runs;
    size_t count, first_idle;
    struct lending lending;
    struct overcommit_offer offer;
    double allocated, sampled_allocated;
    struct tally tally;
};

static bool may_give_way(const struct node *node, size_t job, unsigned earlier_starts) {
    return !node->tasks[job].opts_out && !earlier_starts;
}

/* This is START, as 50-slotmem-overcommit.conf and startd/overcommit_ad.c have it. */
static bool admits(const struct node *node, size_t job, bool lender_lives) {
    const struct model *model = node->model;
    double request = node->tasks[job].request * MIB, sum = node->allocated * MIB + request;
    if (sum > model->advertised * MIB)
        return false;
    double backed = node->lending.overcommit.backed_bytes;
    if (!model->has_policy || sum <= backed || (sum == request && sum <= model->ram * MIB))
        return true;
    if (!lender_lives || request > backed)
        return false;
    double free_cores = model->cores - (double)node->lending.loans.count;
    return may_give_way(node, job, node->runs[job].starts)
               ? sum <= node->offer.opportunistic_bytes &&
                     free_cores - 1 >= floor(model->cores / 16)
               : sum <= node->offer.guaranteed_bytes && request <= node->offer.room_bytes;
}

static void start(struct node *node, size_t job) {
    struct loan loan = loan_begin("/htcondor/job@node", job + 1);
    loan.own_bytes = loan.level_bytes = loan.found.max_bytes = node->tasks[job].request * MIB;
    loan.started_at = node->lending.now;
    if (!VEC_ADD(&node->lending.loans, loan))
        errx(EXIT_FAILURE, "out of memory");
    if (!node->runs[job].starts)
        node->tally.busy_seconds = node->tally.seconds;
    node->tally.opt_out_wait += node->tasks[job].opts_out ? node->tally.seconds : 0;
    node->runs[job] =
        (struct run){RUN_RUNNING, node->runs[job].starts + 1, .started = node->tally.seconds};
    node->allocated += node->tasks[job].request;
}

/* As in HTCondor, a job that does not fit is passed by later ones that do. */
static void negotiate(struct node *node, bool lender_lives) {
    while (node->first_idle < node->count && node->runs[node->first_idle].state != RUN_IDLE)
        node->first_idle++;
    for (size_t job = node->first_idle, passed = 0;
         job < node->count && passed < MAX_IDLE_JOBS &&
         (double)node->lending.loans.count < node->model->cores;
         job++) {
        if (node->runs[job].state != RUN_IDLE)
            continue;
        if (admits(node, job, lender_lives))
            start(node, job);
        else
            passed++;
    }
}

static void end(struct node *node, uint64_t inode, bool runs_again) {
    size_t job = inode - 1;
    struct run *run = &node->runs[job];
    run->finished = run->step > node->tasks[job].steps;
    *(run->finished ? &node->tally.done_seconds : &node->tally.lost_seconds) +=
        fmin((double)run->step, (double)node->tasks[job].steps) * STEP_SECONDS;
    run->state = runs_again ? RUN_IDLE : RUN_OVER;
    node->first_idle = runs_again && job < node->first_idle ? job : node->first_idle;
    node->allocated -= node->tasks[job].request;
    VEC_KEEP(loan, &node->lending.loans, loan->inode != inode);
}

static double available_bytes(const struct node *node) {
    double bytes = node->model->ram * (1 - SYSTEM_SHARE) * MIB;
    VEC_EACH (loan, &node->lending.loans)
        bytes -= loan->found.held_bytes;
    return bytes;
}

static void grow(struct node *node) {
    for (size_t i = node->lending.loans.count; i--;) {
        struct loan *loan = &node->lending.loans.at[i];
        const struct task_curve *task = &node->tasks[loan->inode - 1];
        size_t step = node->runs[loan->inode - 1].step++;
        if (step == task->steps)
            end(node, loan->inode, false);
        else
            loan->found.held_bytes = task->used[step] * MIB;
    }
}

static double badness(const struct node *node, const struct loan *loan) {
    return loan->score + 1000 * loan->found.held_bytes / MIB / node->model->ram;
}

/* A step's growth comes all at once, so the kernel is always faster than the lender. A first run
 * that the lender has not guaranteed is released by the access point. */
static void run_oom_killer(struct node *node) {
    while (node->lending.loans.at && available_bytes(node) < 0) {
        const struct loan *victim = node->lending.loans.at;
        VEC_EACH (loan, &node->lending.loans)
            victim = badness(node, loan) > badness(node, victim) ? loan : victim;
        size_t job = victim->inode - 1;
        bool gave_way = node->model->has_policy && victim->backing != BACKING_GUARANTEED &&
                        may_give_way(node, job, node->runs[job].starts - 1);
        *(gave_way ? &node->tally.killed : &node->tally.guaranteed_killed) += 1;
        end(node, victim->inode, gave_way);
    }
}

static void take_sample(struct node *node) {
    struct lending *lending = &node->lending;
    VEC_EACH (loan, &lending->loans) {
        size_t job = loan->inode - 1;
        loan->work_seconds = lending->now - loan->started_at;
        if (node->runs[job].step < DESCRIBING_STEPS)
            continue;
        loan->allocated_bytes = loan->own_bytes;
        loan->may_give_way =
            may_give_way(node, job, node->runs[job].starts - 1) ? TRUTH_YES : TRUTH_NO;
    }
    lending->overcommit.allocated_bytes = node->sampled_allocated * MIB;
    lending->overcommit.review_due = true;
    lending->available_bytes = available_bytes(node);
}

static void run_lender(struct node *node) {
    struct lending *lending = &node->lending;
    take_sample(node);
    loans_plan(lending);
    double guaranteed = 0;
    for (size_t i = lending->loans.count; i--;) {
        struct loan *loan = &lending->loans.at[i];
        guaranteed += loan->backing == BACKING_GUARANTEED ? loan->own_bytes / MIB : 0;
        node->tally.opportunistic += loan->gives_way && !loan->notes.recorded_gives_way;
        loan->notes.recorded_gives_way = loan->gives_way;
        node->tally.evicted += loan->eviction_due;
        if (loan->eviction_due)
            end(node, loan->inode, true);
    }
    node->tally.most_guaranteed = fmax(node->tally.most_guaranteed, guaranteed);
    lending->available_bytes = available_bytes(node);
    node->offer = overcommit_offer(lending, loans_spare(lending));
}

static struct lending lending_of(const struct model *model) {
    double reserve = floor(model->ram * RESERVE_SHARE) * MIB;
    return (struct lending){.overcommit = {OVERCOMMIT_LIVE, model->ram * MIB - reserve,
                                           .warm_up_seconds = DEFAULT_WARM_UP_SECONDS,
                                           .promote_seconds = DEFAULT_PROMOTE_SECONDS,
                                           .notice_seconds = NOTICE_SECONDS},
                            .now = 1000,
                            .reserve_bytes = reserve,
                            .least_total_bytes = model->ram * MIB,
                            .sets_scores = true,
                            .guaranteed = true,
                            .lends_idle = true,
                            .may_recall = true};
}

struct tally model_run(const struct model *model, struct task_curve *tasks, size_t count) {
    AUTO_FREE struct run *runs = calloc(count + 1, sizeof *runs);
    if (!runs)
        errx(EXIT_FAILURE, "out of memory");
    struct node node = {model, tasks, runs, count, .lending = lending_of(model)};
    for (unsigned step = 0;; step++) {
        bool lives = model->has_policy && !(model->is_dead && model->is_dead(step));
        grow(&node);
        run_oom_killer(&node);
        if (lives)
            run_lender(&node);
        node.sampled_allocated = node.allocated;
        negotiate(&node, lives);
        if (!node.lending.loans.count)
            break;
        /* The lender hears of a new cgroup at once. */
        node.lending.may_recall = false;
        if (lives)
            loans_plan(&node.lending);
        node.lending.may_recall = true;
        node.lending.now += STEP_SECONDS;
        node.tally.seconds += STEP_SECONDS;
    }
    for (size_t job = 0; job < count; job++)
        if (runs[job].finished)
            node.tally.busy_work += fmin(fmax(node.tally.busy_seconds - runs[job].started, 0),
                                         (double)tasks[job].steps * STEP_SECONDS);
    VEC_FREE(&node.lending.loans);
    return node.tally;
}
