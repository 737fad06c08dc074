#include "schedd/resize.h"

#include "base/system.h"
#include "schedd/limits.h"

static bool any_attribute(const char *name, const char *value) {
    (void)name, (void)value;
    return true;
}

/* A request can grow only if it reads something that a run or a hold changes. */
static bool request_can_grow(const struct whole_ad *ad) {
    static const char *const PARTS[] = {"Usage",   "ResidentSet", "ImageSize",     "Provisioned",
                                        "Starts",  "RunCount",    "Hold",          "Vacate",
                                        "Matches", "WallClock",   "LastRemoteHost"};
    AUTO_FREE char *read = NULL;
    size_t length;
    FILE *out = open_memstream(&read, &length);
    if (out) {
        whole_ad_print_mentioned(out, ad, "RequestMemory", any_attribute);
        fclose(out);
    }
    for (size_t i = 0; read && i < COUNT_OF(PARTS); i++)
        if (strcasestr(read, PARTS[i]))
            return true;
    return false;
}

/* A periodic release may wait before it applies, so it is also tried on a hold of long ago. */
static bool leave_own_retries(struct condor *condor, const struct schedd_settings *settings,
                              struct batch *batch, struct retry *retries) {
    static const char *const WHEN[] = {"", "EnteredCurrentStatus = 0\n"};
    for (size_t when = 0; when < COUNT_OF(WHEN); when++) {
        if (!batch_evaluate(condor, batch, WHEN[when], settings->release_rule))
            return false;
        for (size_t i = 0; i < batch->count; i++)
            if (batch->trials[i].result == 1 && request_can_grow(&batch->ads[i]))
                retries[i] = retry_leave("it has a periodic release and a request that grows, and "
                                         "is left to those");
    }
    return true;
}

bool resize_decide(struct condor *condor, const struct schedd_settings *settings,
                   struct batch *batch, struct retry *retries) {
    bool expressions = false;
    for (size_t i = 0; i < batch->count; i++) {
        retries[i] = retry_plan(&batch->jobs[i], &settings->rules, clock_wall());
        expressions |= isnan(batch->jobs[i].current_bytes);
    }
    if (!batch_fetch(condor, batch) ||
        (expressions && (!leave_own_retries(condor, settings, batch, retries) ||
                         !batch_evaluate(condor, batch, "", "RequestMemory"))))
        return false;
    static struct raise raises[BATCH_JOBS];
    memset(raises, 0, sizeof raises);
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_ad *job = &batch->jobs[i];
        double present = job->current_bytes / MIB;
        /* An expression may read attributes that its owner can edit, so its value is no right. */
        double value = isnan(present) ? batch->trials[i].result : present;
        if (isnan(present))
            present = fmin(value, job->hold.reached_mib);
        if (!batch_ad(batch, i))
            retries[i] = retry_leave("its ad has left the queue, or is too large to be read");
        if (retries[i].step == RETRY_RESIZE)
            raises[i] = (struct raise){batch_ad(batch, i), present,
                                       fmax(retries[i].request_mib, value), ""};
    }
    if (!limits_apply(condor, settings, POOL_SOME_SLOT, raises, batch->count))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (raises[i].ad)
            retry_fit(&retries[i], &batch->jobs[i], raises[i].mib, raises[i].limit);
    return true;
}
