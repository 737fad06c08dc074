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
                          .overcommits = policy->overcommit.on,
                          .overcommits_live = option_is_live(policy, policy->overcommit),
                          .warm_up_seconds = settings[SETTING_WARM_UP_TIME].number,
                          .promote_seconds = settings[SETTING_PROMOTE_DELAY].number,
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
        /* In a dry run the access points are seldom live, and their word is not waited for. */
        terms->may_give_way = job->may_be_cut_short;
        if (job->may_be_cut_short == TRUTH_YES &&
            (terms->exempt || (out->overcommits_live && !job->access_point_agrees)))
            terms->may_give_way = TRUTH_NO;
        TEXT_COPY(terms->slot, job->who.slot);
    }
    return true;
}

#define EACH_OBSTACLE(beginning)                                                                   \
    [OBSTACLE_V1] = beginning "the node has cgroup v1",                                            \
    [OBSTACLE_CAPABILITIES] =                                                                      \
        beginning "collectd lacks CAP_SYS_RESOURCE, CAP_DAC_OVERRIDE or CAP_CHOWN",                \
    [OBSTACLE_SCORES_REFUSED] = beginning "collectd may not set jobs' oom_score_adj",              \
    [OBSTACLE_NO_WATCHDOG] = beginning "this release's cron job is not in the startd",             \
    [OBSTACLE_JOB_WITHOUT_CGROUP] = beginning "a large job has no cgroup"

const char *terms_describe_overcommit(const struct policy *policy, bool paused,
                                      enum obstacle obstacle) {
    static const char *const TEXTS[] = {
        [OBSTACLE_NONE] = OVERCOMMIT_IS_LIVE,
        EACH_OBSTACLE(OVERCOMMIT_IS_HINDERED),
        [OBSTACLE_CANNOT_WRITE] = OVERCOMMIT_IS_HINDERED "the table of loans cannot be written",
        [OBSTACLE_NO_CGROUPS] = OVERCOMMIT_IS_HINDERED "jobs get no cgroups",
    };
    if (!policy->overcommit.on)
        return "";
    if (!option_is_live(policy, policy->overcommit))
        return OVERCOMMIT_IS_DRY_RUN;
    return paused ? "paused" : TEXTS[obstacle];
}

const char *terms_describe(const struct view *view, const struct policy *policy, bool paused,
                           enum obstacle obstacle) {
    static const char *const TEXTS[] = {
        [OBSTACLE_NONE] = "idle memory",
        EACH_OBSTACLE(LENDING_UNALLOCATED),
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
