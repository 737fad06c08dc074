/* An execute node has no rights at the schedd, but its startd can hold a job that it runs. This
 * leaves a mark, `classad` makes a flag of it, and 50-slotmem.conf has the startd act on that. */
#include "cli/act.h"
#include "loan/elastic.h"

static double wait_seconds = 50; /* This is within an action's default timeout. */

static const struct flag FLAGS[] = {
    {"--wait", "TIME", .seconds = &wait_seconds, .positive = true}, JOB_FLAGS, {0}};

/* If a later file has replaced any of these settings, the job would be evicted and not resized. */
static void check_policy(void) {
    enum { SETTINGS = 6 };
    if (!startd_locate(&act.condor))
        act_put_off_for_startd();
    AUTO_FREE char *policy = condor_run(
        &act.condor,
        CONDOR_WORDS("condor_config_val", "-address", act.condor.address, "PREEMPT", "WANT_SUSPEND",
                     "MAXJOBRETIREMENTTIME", "WANT_HOLD", "WANT_HOLD_SUBCODE", "WANT_HOLD_REASON"),
        &(bool){0});
    if (!policy || !(strstr(policy, "SlotmemStop") || strstr(policy, "Not defined")))
        act_put_off_for_startd();
    int heeding = 0;
    for (char *rest = policy, *line; (line = text_split(&rest, '\n'));)
        heeding += strstr(line, "SlotmemStop") != NULL;
    if (heeding != SETTINGS)
        act_refuse("the startd would not hold the job: put 50-slotmem.conf in force, "
                   "after your own policy");
}

static void hold(void) {
    const struct target *job = &act.job;
    struct formatted who = identity_describe(&job->who);
    char reason[HOLD_REASON_SIZE];
    if (!elastic_hold_reason(job->value, !(job->value[NODE_HEADROOM] > 0), reason, sizeof reason))
        act_put_off("the job's size is not known");
    tags_sweep(act.tags, act.host.proc);
    int error = tag_stop(act.tags, act.host.proc, &job->who, reason, wait_seconds);
    if (error == -ESRCH)
        act_refuse("%s has ended", who.text);
    if (error)
        cli_exit(EXIT_FAILURE);
    bool left = act_job_ends_within(wait_seconds);
    if (!left) {
        tag_remove(act.tags, TAG_STOP, &job->who);
        act_fail("%s is still there after %g s: see the startd's log", who.text, wait_seconds);
    }
    act_done("%s has left, with %.0f MiB used and %.0f MiB allocated", who.text,
             elastic_peak_mib(job->value), job->value[SLOT_ALLOCATED] / MIB);
}

static int command_requeue(void) {
    act_run((struct act_steps){ON_MEASURED_JOB, .stops_jobs = true, check_policy, hold});
}

COMMAND(requeue, TO_STEER, FLAGS,
        "Have the startd hold one job, so that it runs again with more memory.");
