#include "schedd/resize.h"

#include "base/system.h"
#include "schedd/limits.h"

/* A request can grow only if it reads something that a run or a hold changes. */
static bool request_can_grow(const struct whole_ad *ad) {
    static const char *const PARTS[] = {"Usage",   "ResidentSet", "ImageSize",     "Provisioned",
                                        "Starts",  "RunCount",    "Hold",          "Vacate",
                                        "Matches", "WallClock",   "LastRemoteHost"};
    AUTO_FREE char *read = whole_ad_mentioned(ad, "RequestMemory", NULL);
    for (size_t i = 0; read && i < COUNT_OF(PARTS); i++)
        if (strcasestr(read, PARTS[i]))
            return true;
    return false;
}

/* Sets `applies` for each job whose periodic release would end such a hold. That may wait before it
 * applies, so it is also tried on a hold of long ago. */
static bool try_own_release(struct condor *condor, const struct schedd_settings *settings,
                            struct batch *batch, const char *changes, bool *applies) {
    for (int long_ago = 0; long_ago <= 1; long_ago++) {
        if (!batch_evaluate(condor, batch,
                            FORMAT("%s%s", changes, long_ago ? "EnteredCurrentStatus = 0\n" : ""),
                            settings->release_rule))
            return false;
        for (size_t i = 0; i < batch->count; i++)
            applies[i] |= batch->trials[i].result == 1;
    }
    return true;
}

/* Settles the jobs whose request is an expression, as far as that takes no limits. It leaves each
 * request's value in the batch's trials. */
static bool weigh_expressions(struct condor *condor, const struct schedd_settings *settings,
                              struct batch *batch, struct retry *retries) {
    bool on_this_hold[BATCH_JOBS] = {0};
    bool on_a_kill[BATCH_JOBS] = {0};
    if (!try_own_release(condor, settings, batch, "", on_this_hold) ||
        !try_own_release(condor, settings, batch, "HoldReasonCode = 34\n", on_a_kill) ||
        !batch_evaluate(condor, batch, "", "RequestMemory"))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct hold *hold = &batch->jobs[i].hold;
        double value = batch->trials[i].result;
        bool grows = request_can_grow(&batch->ads[i]);
        if (hold->if_request_below_mib > 0 && !(value < hold->if_request_below_mib))
            retries[i] = retry_leave("it had not passed its request");
        else if (grows && on_this_hold[i])
            retries[i] = retry_leave("it has a periodic release and a request that grows, and is "
                                     "left to those");
        /* Under a hard limit its own retry would have fired, and must be able to go on. */
        else if (grows && on_a_kill[i] && value > hold->reached_mib)
            retries[i].request_mib = NAN;
    }
    return true;
}

bool resize_decide(struct condor *condor, const struct schedd_settings *settings,
                   struct batch *batch, struct retry *retries) {
    static struct raise raises[BATCH_JOBS];
    bool expressions = false;
    for (size_t i = 0; i < batch->count; i++) {
        retries[i] = retry_plan(&batch->jobs[i], &settings->rules, clock_wall());
        expressions |= isnan(batch->jobs[i].current_bytes);
    }
    if (!batch_fetch(condor, batch) ||
        (expressions && !weigh_expressions(condor, settings, batch, retries)))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        double present = job->current_bytes / MIB;
        /* An expression may read attributes that its owner can edit, so its value must pass the
         * site's limits too. */
        double value = isnan(present) ? batch->trials[i].result : present;
        if (isnan(present))
            present = fmin(value, job->hold.reached_mib);
        if (!batch_ad(batch, i))
            retries[i] = retry_leave("its ad has left the queue, or is too large to be read");
        bool raises_it = retries[i].step == RETRY_RESIZE && !isnan(retries[i].request_mib);
        raises[i] = (struct raise){raises_it ? batch_ad(batch, i) : NULL, present,
                                   fmax(retries[i].request_mib, value),
                                   .too_little_mib = job->hold.reached_mib};
    }
    if (!limits_apply(condor, settings, POOL_SOME_SLOT, raises, batch->count))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (raises[i].ad)
            retry_fit(&retries[i], &batch->jobs[i], raises[i].mib, raises[i].limit);
    return true;
}
