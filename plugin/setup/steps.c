#include "setup/steps.h"

#include "setup/program.h"
#include "store/gate.h"
#include "store/paths.h"
#include "store/tags.h"
#include "store/this_node.h"

#define SLOTMEM FORMAT("%s/bin/slotmem", paths_prefix())

bool step_reconfigure_condor(struct plan *plan) {
    struct condor condor = condor_find_tools("", -1);
    bool done = false;
    AUTO_FREE char *said = condor_run(&condor, CONDOR_WORDS("../sbin/condor_reconfig"), &done);
    if (done)
        plan_note(plan, "HTCondor has been told to read its config.\n");
    else if (said && (strstr(said, "Can't find address") || strstr(said, "Can't connect")))
        plan_note(plan, "HTCondor's master does not answer. It reads the config when it starts.\n");
    else
        return plan_fail(plan, "%s", condor.problem);
    return true;
}

/* One pass of the daemon, under the new config, restores what that no longer asks for. */
bool step_restore_requests(struct plan *plan) {
    struct condor condor = condor_as_caller();
    AUTO_FREE char *said = CONDOR_RUN(&condor, SLOTMEM, "learn", "--restore");
    return said ||
           plan_fail(plan,
                     "lowered jobs cannot be given their requests back, which needs the schedd: %s",
                     condor.problem);
}

/* With no policy to call it back, a loan could cost another job its memory. */
bool step_check_no_loans(struct plan *plan) {
    struct sampler *sampler = this_node_sampler();
    sampler->startd.said_silent = true;
    json_auto_t *snapshot = this_node_snapshot(sampler);
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct identity who = get_identity(slot);
        json_auto_t *loan =
            tag_load((struct tags){paths_run_dir(), sampler->host.boot_id}, TAG_LOAN, &who);
        if (loan && (get_number(slot, "lent_bytes") > 0 || get_number(slot, "exceeded_bytes") > 0))
            return plan_fail(plan,
                             "job %s is on a loan. `slotmem setup --policy elastic` ends new "
                             "loans. Try again when the job has ended, or `slotmem requeue` it.",
                             who.job_id);
    }
    return true;
}

/* Once their actions are gone nothing else undoes these. Without slotmem's terms, its drain would
 * also evict every job. */
bool step_reopen_node(struct plan *plan) {
    struct sampler *sampler = this_node_sampler();
    sampler->startd.said_silent = true;
    sampler_run_to_rest(sampler);
    struct condor condor;
    struct drain drain;
    bool answers = this_node_startd(&condor, sampler) && drain_read(&condor, &drain);
    if (!answers && sampler->startd.pid)
        return plan_fail(plan, "the startd does not say whether it drains: %s", condor.problem);
    if (answers && drain.by == DRAINER_SLOTMEM) {
        if (!PROGRAM_RUN(plan, SLOTMEM, "undrain"))
            return false;
        TEXT_APPEND(plan->reopened, "slotmem's drain is cancelled.\n");
    }
    /* This is self-healing's action. A close by hand, or by an action of the site's, stays. */
    int opened = gate_reopen(paths_run_dir(), "close");
    if (opened > 0)
        TEXT_APPEND(plan->reopened, "self-healing's close of the gate is undone.\n");
    return opened >= 0 || plan_fail(plan, "cannot open the gate: %s", file_problem(opened));
}
