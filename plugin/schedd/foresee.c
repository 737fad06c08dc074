#include "schedd/foresee.h"

#include "base/system.h"
#include "schedd/resize.h"

struct retry retry_foresee(const struct job_ad *job, const struct schedd_settings *settings) {
    struct condor condor = condor_as_caller();
    struct retry retry = retry_plan(job, &settings->rules, clock_wall());
    bool owed = retry.step == RETRY_RESTORE || (job->retried && job->owed);
    if (retry.step == RETRY_LEAVE)
        return retry;
    if (!settings->installed)
        return retry_leave("slotmem's daemon is not set up on this access point");
    if (settings->dry_run && !owed)
        return retry_leave("slotmem is in a dry run here");
    if (retry.step != RETRY_RESIZE)
        return retry;
    AUTO_FREE struct batch *batch = calloc(1, sizeof *batch);
    TEXT_COPY(condor.problem, "out of memory");
    if (!batch || !batch_add(batch, job) || !resize_decide(&condor, settings, batch, &retry))
        retry = retry_leave(FORMAT("its next size cannot be worked out now (%s)", condor.problem));
    if (batch)
        batch_clear(batch);
    return retry;
}
