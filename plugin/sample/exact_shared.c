#include "sample/exact_shared.h"

#include "sample/exact_read.h"

/* With fewer sharers, reading them all costs little more. */
enum { MIN_SHARERS = 8 };

/* Such a read may take 0.5% of the job's time. */
static const double REST_FACTOR = 200;

static bool is_wanted(const struct shared_read *state, const struct job *job, double now) {
    const struct holdings *holds = &job->totals.holds;
    int64_t tolerance = pss_tolerance(holds->largest_shmem);
    double known = fmax((double)holds->own.shmem, job->usage.widely_shared_bytes);
    return !job->cgroup.readable && now >= state->rest_until &&
           holds->mapped_shmem >= MIN_SHARERS * holds->largest_shmem &&
           (double)(holds->largest_shmem - tolerance) > known &&
           llabs(holds->mapped_shmem - state->mapped) > tolerance;
}

static struct exact_batch *prepare(const struct job *job, const struct pass *pass,
                                   const struct ledger *ledger) {
    struct exact_batch *batch = NULL;
    if (!exact_batch_add(&batch, pass, ledger, job->serial, false)) {
        exact_batch_free(batch);
        return NULL;
    }
    struct exact_read *read = batch->reads.at;
    VEC_EACH (reading, &read->readings)
        if (reading->process.pss.mapped.shmem > read->readings.at->process.pss.mapped.shmem)
            *read->readings.at = *reading;
    read->readings.count = read->readings.count ? 1 : 0;
    return batch;
}

void exact_shared_measure(struct shared_read *state, bool reading_all, struct job *job,
                          struct pass *pass, const struct ledger *ledger) {
    const struct holdings *holds = &job->totals.holds;
    struct exact_batch *batch = NULL;
    if (!state->task && is_wanted(state, job, pass->now)) {
        batch = prepare(job, pass, ledger);
        state->mapped = holds->mapped_shmem;
    }
    batch = pass_run_task(pass, &state->task, exact_batch_run, exact_batch_free, batch);
    double *shared = &job->usage.widely_shared_bytes;
    if (batch) {
        const struct reading *widest = batch->reads.at->readings.at;
        /* Sharers in other jobs make its PSS smaller, and so this job's. */
        if (batch->reads.at->readings.count && !widest->error && widest->process.pss.mapped.shmem)
            *shared = (double)state->mapped * (double)widest->rollup.own_shmem_bytes /
                      (double)widest->process.pss.mapped.shmem;
        else
            state->mapped = 0;
        state->rest_until = pass->now + REST_FACTOR * batch->reads.at->seconds;
        task_release(&state->task);
    }
    /* This estimate is dropped once all of the job's processes have been read exactly. */
    bool superseded = !reading_all && job->usage.uncertainty + holds->unbilled < pss_tolerance(0);
    *shared = superseded ? 0 : fmin(*shared, (double)holds->largest_shmem);
}
