#include "loan/terms.h"

#include "account/settings.h"

bool terms_from(const struct view *view, const struct policy *policy, const struct amount *settings,
                struct terms *out) {
    const double *node = view->node.value;
    *out = (struct terms){.lends = option_is_live(policy, policy->lend),
                          .factor = settings[SETTING_LEND_FACTOR].number,
                          .reserve_bytes = amount_of(settings[SETTING_RESERVE], node[NODE_TOTAL]),
                          .total_bytes = node[NODE_TOTAL],
                          .allocated_bytes = node[NODE_ALLOCATED],
                          .unallocated_bytes = node[NODE_UNALLOCATED],
                          .interval = sample_period(&view->timing),
                          .startd = view->startd};
    bool exempts = policy->exempt.owners[0] || policy->exempt.slots[0];
    VEC_EACH (job, &view->jobs) {
        struct terms_job *terms = VEC_PUSH(&out->jobs);
        if (!terms)
            return false;
        *terms = (struct terms_job){
            job->cgroup_inode,
            job->who.starter,
            job->who.starter_ticks,
            .allocated_bytes = job->value[SLOT_ALLOCATED],
            .used_bytes = job->value[SLOT_USED],
            .started_at = view->timing.began_at - job->value[SLOT_RUNNING_SECONDS],
            .exempt = exempts && exemption_of(&policy->exempt, &job->who) != EXEMPT_NO};
        TEXT_COPY(terms->slot, job->who.slot);
    }
    return true;
}

const char *terms_describe(const struct view *view, const struct policy *policy, bool paused,
                           enum obstacle obstacle) {
    static const char *const TEXTS[] = {
        [OBSTACLE_NONE] = "idle memory",
        [OBSTACLE_V1] = LENDING_UNALLOCATED "the node has cgroup v1",
        [OBSTACLE_CAPABILITIES] =
            LENDING_UNALLOCATED "collectd lacks CAP_SYS_RESOURCE, CAP_DAC_OVERRIDE or CAP_CHOWN",
        [OBSTACLE_SCORES_REFUSED] = LENDING_UNALLOCATED "collectd may not set jobs' oom_score_adj",
        [OBSTACLE_NO_WATCHDOG] = LENDING_UNALLOCATED "this release's cron job is not in the startd",
        [OBSTACLE_JOB_WITHOUT_CGROUP] = LENDING_UNALLOCATED "a large job has no cgroup",
        [OBSTACLE_CANNOT_WRITE] =
            "nothing, as a job's limit or the table of loans cannot be written",
        [OBSTACLE_NO_CGROUPS] = "to jobs that have no limit",
    };
    if (!policy->lend.on)
        return "nothing, as Lend is off";
    if (!option_is_live(policy, policy->lend))
        return "nothing, as it is a dry run";
    if (paused)
        return "nothing, as actions are paused";
    if (!view->sampled)
        return NULL;
    if (!view->startd.pid && view->complete)
        return "nothing, as no startd runs";
    if (view->node.value[NODE_HEADROOM] <= 0)
        return "nothing, as no more than Reserve is available";
    return TEXTS[obstacle];
}
