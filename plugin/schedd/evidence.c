#include "schedd/evidence.h"

#include "base/system.h"
#include "base/task.h"
#include "sizing/learner.h"

enum { KEPT_JOBS = 100000, SPARE_JOBS = KEPT_JOBS / 4 };

struct loading {
    struct condor condor;
    VEC(struct sibling) jobs;
    bool read;
};

static VEC(struct sibling) ended;
static struct task *loader;
static bool loaded;

struct sibling evidence_sibling(const struct job_ad *job) {
    struct job_ad local = *job;
    local.schedd_key = 0;
    return sibling_of(&local);
}

static int compare_newest_first(const void *a, const void *b) {
    return ORDER(((const struct sibling *)b)->ended, ((const struct sibling *)a)->ended);
}

void evidence_add(struct sibling job) {
    if (ended.count >= KEPT_JOBS + SPARE_JOBS) {
        VEC_SORT(&ended, compare_newest_first);
        ended.count = KEPT_JOBS;
    }
    VEC_ADD(&ended, job);
}

static bool take_job(const struct job_ad *job, void *context) {
    struct loading *loading = context;
    return !(job->ended > 0) || !job_ad_takes_slot(job) ||
           VEC_ADD(&loading->jobs, evidence_sibling(job));
}

static void read_history(void *data) {
    struct loading *loading = data;
    loading->read =
        job_ads_query(&loading->condor,
                      CONDOR_WORDS("condor_history", "-match", FORMAT("%d", KEPT_JOBS), "-since",
                                   FORMAT("CompletionDate > 0 && CompletionDate < %.0f",
                                          clock_wall() - LEARNER_MAX_AGE_SECONDS)),
                      take_job, loading);
}

static void free_loading(void *data) {
    VEC_FREE(&((struct loading *)data)->jobs);
    free(data);
}

bool evidence_load(const struct condor *condor, const char *history, char problem[PROBLEM_SIZE]) {
    loaded |= !loader && access(history, F_OK) < 0;
    struct loading *loading = loaded || loader ? NULL : calloc(1, sizeof *loading);
    if (loading) {
        loading->condor = *condor;
        loading->condor.timeout_seconds = 3600;
        loader = task_start(read_history, free_loading, loading);
    }
    if (!(loading = task_result(loader, 0)))
        return loaded;
    if (!loading->read)
        text_format(problem, PROBLEM_SIZE, "%s", loading->condor.problem);
    VEC_EACH (job, &loading->jobs)
        evidence_add(*job);
    task_release(&loader);
    return loaded = true;
}

const struct sibling *evidence_jobs(size_t *count) {
    *count = ended.count;
    return ended.at;
}

void evidence_drop(void) {
    VEC_FREE(&ended);
    task_release(&loader);
    loaded = false;
}
