#include "sample/exact.h"

#include "account/totals.h"
#include "sample/exact_read.h"

#include <sys/param.h>

/* The share of a job's time that reads may take. With a cgroup they only split the total. */
static const double CREDIT_RATE = 0.005, CGROUP_CREDIT_RATE = 0.001;
static const double MAX_CREDIT_SECONDS = 0.5;

/* A job that is over its allocation is read at least this often. */
static const double CONFIRMED_SECONDS = 60;

/* A read that stays this long with one process is stuck, and its thread is abandoned. */
static const double STUCK_SECONDS = 10;
enum { MAX_ABANDONED_READS = 8 };

/* Each holds three descriptors, and a hung file system can stop every job's at once. */
enum { MAX_READS_UNDER_WAY = 96 };
static const uint64_t LARGE_PRIME = 2654435761;

/* A read this small costs about as much as a thread, so several jobs' reads share one. */
static const double MAX_BATCHED_BYTES = 64 * MIB;
enum { MAX_BATCHED_READINGS = 256 };

struct round {
    read_budgets *read_budgets;
    double lazy_pages_at;
    struct pass *pass;
    struct ledger *ledger;
    bool forks_only; /* It reads just the forks that have never been read. */
};

static struct read_budget *budget_of(const struct round *round, const struct job *job) {
    return &round->read_budgets->at[job - round->ledger->jobs.at];
}

/* Returns the shared huge pages that have been billed so far. */
static int64_t settle(struct process *process, const struct reading *reading, int64_t billed) {
    const struct proc_rollup *rollup = &reading->rollup;
    struct pages then = reading->process.pss.mapped;
    then.anon = rollup->anon_bytes;
    then.swap = rollup->swap_bytes;
    /* The kernel gives no proportional figure for these. The largest mapping errs low. */
    int64_t unbilled = rollup->shared_huge_bytes > billed ? rollup->shared_huge_bytes - billed : 0;
    pss_settle(&process->pss, then,
               (struct pages){rollup->own_anon_bytes, rollup->own_shmem_bytes,
                              rollup->own_swap_bytes, rollup->private_huge_bytes + unbilled,
                              rollup->own_locked_bytes});
    return billed + unbilled;
}

/* A job's PSS adds up to its largest process at least. If it does not, a child that came and went
 * unseen held a part during the read, and no counter will show that it has let go. */
static int64_t held_by_unseen(const struct exact_read *read) {
    int64_t largest = 0;
    int64_t pss = 0;
    VEC_EACH (reading, &read->readings) {
        if (reading->error || reading->borrows)
            continue;
        largest = MAX(largest, reading->rollup.anon_bytes);
        pss += reading->rollup.own_anon_bytes + reading->rollup.lazy_bytes;
    }
    return read->forks_only ? 0 : MAX(largest - pss, 0);
}

static void take_read(const struct round *round, struct job *job, const struct exact_read *read,
                      bool late) {
    int64_t shared_huge = 0;
    VEC_EACH (reading, &read->readings) {
        struct process *process = ledger_process(round->ledger, reading->process.pid);
        bool same = process && process->counted && process->forked == reading->process.forked &&
                    process->start_ticks == reading->process.start_ticks;
        /* The processes that shared its pages may have gained all that it mapped. */
        if ((!same || reading->error) && !read->forks_only)
            job->usage.uncertainty += pages_in_ram(reading->process.pss.mapped);
        if (!same || pass_ran_short(round->pass, reading->error))
            continue;
        job->usage.uncertainty += reading->moved;
        process->unreadable = process->denied = reading->error && reading->error != -ESRCH;
        process->exiting = reading->error == -ESRCH;
        process->stale |= process->exiting;
        if (process->exiting || reading->borrows)
            pss_disown(&process->pss);
        else if (!reading->error && read->forks_only)
            pss_settle_alone(&process->pss, reading->rollup.anon_bytes,
                             reading->rollup.own_anon_bytes);
        else if (!reading->error)
            shared_huge = settle(process, reading, shared_huge);
        if (late) { /* It may have shrunk since, or copied shared pages. */
            process->new_faults = (uint32_t)(process->faults - reading->process.faults);
            measure_process(round->pass, round->ledger, process);
        }
    }
    job->usage.uncertainty += held_by_unseen(read);
    budget_of(round, job)->credit_seconds -= read->seconds;
    budget_of(round, job)->read_seconds = read->seconds;
    job->usage.read_once = true;
}

/* Returns whether the holdings may have changed. */
static bool take_or_abandon(const struct round *round, struct job *job) {
    struct read_budget *budget = budget_of(round, job);
    struct exact_batch *batch = task_peek(budget->task);
    if (!batch)
        return false;
    const struct exact_read *read = batch->reads.at;
    if (task_result(budget->task, 0)) {
        take_read(round, job, read, true);
        task_release(&budget->task);
        return true;
    }
    size_t place = batch->place;
    if (place != batch->seen_place)
        batch->seen_at = round->pass->now;
    batch->seen_place = place;
    if (place >= read->readings.count || round->pass->now - batch->seen_at < STUCK_SECONDS ||
        budget->abandoned == MAX_ABANDONED_READS || !pass_can_abandon(round->pass))
        return false;
    const struct process *culprit = &read->readings.at[place].process;
    struct process *process = ledger_process(round->ledger, culprit->pid);
    if (process && process->start_ticks == culprit->start_ticks) {
        process->stuck = true;
        pss_disown(&process->pss);
    }
    job->usage.uncertainty += job->totals.holds.mapped_anon;
    job->usage.read_once = true;
    budget->abandoned++;
    pass_abandon(round->pass, &budget->task);
    return true;
}

/* A job that seems to be over its allocation gets the exact figure, which leaves out pages given up
 * with MADV_FREE. If the node has had none since the job began, repeating that would only slow it.
 * The kernel does not count a page that is given up twice, so a later quiet proves nothing. */
static bool seems_over(const struct round *round, const struct job *job) {
    const struct pages *own = &job->totals.holds.own;
    bool confirmed = round->lazy_pages_at < job->identity.started_at &&
                     !isnan(job->totals.exceeded_since) &&
                     round->pass->now - budget_of(round, job)->read_at < CONFIRMED_SECONDS;
    return !job->cgroup.readable && job->usage.changed && !confirmed &&
           (double)(pages_in_ram(*own) + own->swap) > job->sizes.allocated_bytes;
}

static int64_t excess_uncertainty(const struct job *job) {
    const struct holdings *holds = &job->totals.holds;
    return job->usage.uncertainty + holds->unbilled - pss_tolerance(pages_in_ram(holds->own));
}

static bool wants_read(const struct round *round, const struct job *job) {
    const struct holdings *holds = &job->totals.holds;
    const struct read_budget *budget = budget_of(round, job);
    int64_t excess = excess_uncertainty(job);
    bool over = seems_over(round, job);
    /* Enough of the budget is kept back for one more read, in case the job goes over its
     * allocation. */
    double credit = budget->credit_seconds + (over ? budget->read_seconds : 0);
    if (budget->task || budget->batched || !holds->live || credit <= -MAX_CREDIT_SECONDS)
        return false;
    /* A few new forks among many are most often all the uncertainty, and far cheaper to read. */
    if (round->forks_only)
        return excess > 0 && excess <= holds->unread_unbilled && holds->unread * 3 <= holds->live &&
               !over;
    return excess > 0 || over;
}

static void clear_uncertainty(const struct round *round, struct job *job) {
    if (round->forks_only)
        return;
    job->usage.uncertainty = job->usage.changed = 0;
    budget_of(round, job)->read_at = round->pass->now;
}

/* Small reads, for as many of the jobs as fit. If one does not return in time, its job is read
 * alone from then on, so no job holds up the others twice. */
static void read_batch(const struct round *round) {
    if (!pass_can_await(round->pass) || !pass_can_abandon(round->pass))
        return;
    struct exact_batch *batch = NULL;
    size_t readings = 0;
    VEC_EACH (job, &round->ledger->jobs) {
        const struct holdings *holds = &job->totals.holds;
        size_t count = round->forks_only ? holds->unread : holds->live;
        double bytes = (double)(round->forks_only ? holds->unread_unbilled : holds->mapped_all);
        if (!wants_read(round, job) || budget_of(round, job)->alone || bytes > MAX_BATCHED_BYTES ||
            readings + count > MAX_BATCHED_READINGS)
            continue;
        exact_batch_add(&batch, round->pass, round->ledger, job->serial, round->forks_only);
        readings += count;
    }
    struct task *task = batch ? task_start(exact_batch_run, exact_batch_free, batch) : NULL;
    if (!task)
        return;
    pass_await(round->pass, task);
    batch->called_off = true;
    size_t done = batch->done;
    for (size_t i = 0; i < batch->reads.count && i <= done; i++) {
        struct job *job = ledger_job(round->ledger, batch->reads.at[i].job);
        budget_of(round, job)->alone = i == done;
        budget_of(round, job)->batched = i < done;
        if (i < done) {
            clear_uncertainty(round, job);
            take_read(round, job, &batch->reads.at[i], false);
        }
    }
    pass_abandon(round->pass, &task);
}

static void read_alone(const struct round *round, struct job *job) {
    struct task **task = &budget_of(round, job)->task;
    struct exact_batch *batch = NULL;
    if (exact_batch_add(&batch, round->pass, round->ledger, job->serial, round->forks_only))
        *task = task_start(exact_batch_run, exact_batch_free, batch);
    else
        exact_batch_free(batch);
    if (*task)
        clear_uncertainty(round, job);
    else if (!job->cgroup.readable)
        pass_ran_short(round->pass, -ENOMEM);
    if ((batch = pass_await(round->pass, *task))) {
        take_read(round, job, batch->reads.at, false);
        task_release(task);
    }
}

static void read_where_wanted(const struct round *round) {
    bool any = false;
    size_t under_way = 0;
    VEC_EACH (budget, round->read_budgets)
        under_way += budget->task != NULL;
    read_batch(round);
    /* Each sample starts elsewhere, so that the same jobs are not always last. */
    size_t count = round->ledger->jobs.count;
    size_t first = count > MAX_READS_UNDER_WAY ? round->pass->number * LARGE_PRIME % count : 0;
    for (size_t i = 0; i < count; i++) {
        struct job *job = &round->ledger->jobs.at[(first + i) % count];
        struct read_budget *budget = budget_of(round, job);
        bool wanted = under_way < MAX_READS_UNDER_WAY && wants_read(round, job);
        if (wanted)
            read_alone(round, job);
        under_way += wanted && budget->task;
        any |= wanted || budget->batched;
        budget->batched = false;
    }
    if (any)
        totals_gather(round->ledger);
}

/* New jobs always come last in the ledger, so the two lists stay in step. */
static bool match_jobs(read_budgets *all, struct pass *pass, const struct ledger *ledger) {
    VEC_EACH (budget, all)
        if (!ledger_job(ledger, budget->job)) {
            pass_abandon(pass, &budget->task);
            pass_abandon(pass, &budget->shared.task);
        }
    VEC_KEEP(budget, all, ledger_job(ledger, budget->job));
    for (struct read_budget *added; all->count < ledger->jobs.count && (added = VEC_PUSH(all));)
        added->job = ledger->jobs.at[all->count - 1].serial;
    return all->count == ledger->jobs.count;
}

void exact_measure(read_budgets *all, const struct movement *moved, struct pass *pass,
                   struct ledger *ledger) {
    if (!match_jobs(all, pass, ledger)) {
        pass_ran_short(pass, -ENOMEM);
        return;
    }
    struct round round = {all, moved->lazy_pages_at, pass, ledger, .forks_only = true};
    bool any = false;
    VEC_EACH (job, &ledger->jobs) {
        double *credit = &budget_of(&round, job)->credit_seconds;
        double rate = job->cgroup.readable ? CGROUP_CREDIT_RATE : CREDIT_RATE;
        *credit = fmin(*credit + pass->elapsed * rate, 0);
        any |= take_or_abandon(&round, job);
    }
    if (any)
        totals_gather(ledger);
    if (pass->host->can_inspect) {
        read_where_wanted(&round);
        round.forks_only = false;
        read_where_wanted(&round);
    }
    VEC_EACH (job, &ledger->jobs) {
        job->usage.read_overdue = job->totals.holds.unread && excess_uncertainty(job) > 0;
        struct read_budget *budget = budget_of(&round, job);
        if (pass->host->can_inspect)
            exact_shared_measure(&budget->shared, budget->task, job, pass, ledger);
    }
}

void exact_close(read_budgets *all) {
    VEC_EACH (budget, all) {
        task_release(&budget->task);
        task_release(&budget->shared.task);
    }
    VEC_FREE(all);
}
