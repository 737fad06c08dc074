#include "schedd/batch.h"

struct job_id batch_id(const struct job_ad *job) {
    return (struct job_id){(int32_t)job->cluster, (int32_t)job->proc};
}

bool batch_add(struct batch *batch, const struct job_ad *job) {
    if (batch->count == BATCH_JOBS || (batch->count && batch->jobs[0].owner_key != job->owner_key))
        return false;
    batch->jobs[batch->count++] = *job;
    return true;
}

static void take_ad(struct job_id id, struct whole_ad *ad, void *context) {
    struct batch *batch = context;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].cluster == id.cluster && batch->jobs[i].proc == id.proc &&
            !batch->ads[i].text) {
            batch->ads[i] = *ad;
            *ad = (struct whole_ad){0};
        }
}

/* The schedd tries the constraint on every job, so the cheap terms come first. */
bool batch_fetch(struct condor *condor, struct batch *batch) {
    char ids[BATCH_JOBS * sizeof ",4611686018427387903"] = "";
    double lowest = INFINITY;
    double highest = 0;
    bool all_held = true;
    for (const struct job_ad *job = batch->jobs; job < batch->jobs + batch->count; job++) {
        TEXT_APPEND(ids, ",%lld", ((long long)job->cluster << 31) + (long long)job->proc);
        lowest = fmin(lowest, job->cluster);
        highest = fmax(highest, job->cluster);
        all_held &= job->status == STATUS_HELD;
    }
    char constraint[sizeof ids + 160];
    TEXT_FORMAT(constraint,
                "%sClusterId >= %.0f && ClusterId <= %.0f && "
                "member(ClusterId * 2147483648 + ProcId, {%s})",
                all_held ? "JobStatus == 5 && " : "", lowest, highest, ids + 1);
    return !batch->count ||
           whole_ads_query(condor, CONDOR_WORDS("-constraint", constraint), take_ad, batch);
}

const struct whole_ad *batch_ad(const struct batch *batch, size_t job) {
    return batch->ads[job].text ? &batch->ads[job] : NULL;
}

bool batch_evaluate(struct condor *condor, struct batch *batch, const char *changes,
                    const char *expression) {
    for (size_t i = 0; i < batch->count; i++) {
        batch->trials[i].ad = batch_ad(batch, i);
        TEXT_COPY(batch->trials[i].changes, changes);
    }
    return whole_ads_evaluate(condor, batch->trials, batch->count, NULL, expression);
}

void batch_clear(struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        free(batch->ads[i].text);
        batch->ads[i] = (struct whole_ad){0};
    }
    batch->count = 0;
}
