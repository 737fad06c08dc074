/* When slotmem kills a process.
 *
 * Only `reap` signals a job's processes, and it can signal only what verdict_leftover_process()
 * returns. That takes proof of two halves, neither of which a user can fake:
 *
 *   Whose it is.        It has a tie to one job that tie_of() counts as proof, and it runs as that
 *                       job's user, who is the owner of the job's scratch directory and never root.
 *   That job has ended. See verdict_on_job(). Not seeing a job is no proof of that.
 *
 * With less, a process is a suspect: shown, and left alone. Every condition rests on the kernel's
 * word or on a stored verdict, so lost state can take proof away and cannot add any.
 *
 * `reap` then leaves out exempt jobs, and checks the start time and the user again through the
 * handle that it signals. It removes SysV segments by the same rules, if nothing has them attached.
 * `vacate`, `requeue` and `drain --evict` signal no process of a job: HTCondor ends the job. */
#include "account/verdict.h"

/* HTCondor kills what a job leaves within this time, if it ever does. */
const double SETTLE_SECONDS = 2;

/* A running job is one whose starter was recognised, and it ends with that process. For any other
 * job, the PID in the name of the scratch directory may mean nothing in this PID namespace, so
 * that directory must have gone too. */
enum job_state verdict_on_job(enum job_state earlier, struct job_facts facts) {
    if (earlier == JOB_RUNNING && facts.starter_gone)
        return JOB_ENDING;
    if (earlier == JOB_SUSPECT && facts.starter_gone && facts.scratch_gone)
        return JOB_ENDING;
    if (earlier == JOB_ENDING && facts.seconds_since_end >= SETTLE_SECONDS)
        return JOB_ENDED;
    return earlier;
}

static enum tie tie_of(const struct tie_facts *ties) {
    if (ties->parent_in_job)
        return TIE_ANCESTRY;
    if (ties->creator_in_job)
        return TIE_CREATOR;
    if (ties->has_scratch_mount && ties->mounts_built_by_root)
        return TIE_MOUNTS;
    if (ties->in_slot_cgroup && ties->slot_job_older && !ties->parent_is_suspect)
        return TIE_CGROUP;

    /* The rest prove nothing. A slot's cgroup serves job after job, anyone can build mounts in a
     * user namespace, and anyone can set an environment. */
    if (ties->in_slot_cgroup)
        return TIE_OLD_CGROUP;
    if (ties->has_scratch_mount)
        return TIE_USER_MOUNTS;
    return ties->hinted ? TIE_HINT : TIE_NONE;
}

/* A state of version 0.1 does not say whether a tie was by ancestry or by mounts. Either is
 * proof. */
bool verdict_proves_tie(const struct verdict *verdict) {
    return verdict->tie == TIE_ANCESTRY || verdict->tie == TIE_CREATOR ||
           verdict->tie == TIE_MOUNTS || verdict->tie == TIE_CGROUP ||
           verdict->tie == TIE_EARLIER_RELEASE;
}

bool verdict_proves_owner(const struct verdict *verdict, uid_t uid) {
    return verdict_proves_tie(verdict) && uid == verdict->job_user && uid != 0 &&
           uid != UNKNOWN_UID;
}

static enum verdict_kind kind_of(const struct verdict *verdict, const struct process_facts *facts) {
    if (!verdict_proves_tie(verdict) || facts->job_state == JOB_SUSPECT)
        return VERDICT_SUSPECT;
    if (verdict_proves_owner(verdict, facts->uid))
        return verdict->end == END_UNPROVEN ? VERDICT_RUNNING : VERDICT_LEFTOVER;

    /* The rest is only a matter of billing. While a job runs, it pays for its descendants under
     * other users, as in a rootless container. */
    bool descends = verdict->tie != TIE_MOUNTS && verdict->tie != TIE_CGROUP;
    bool billed = facts->uid == UNKNOWN_UID || (descends && verdict->end == END_UNPROVEN);
    return billed ? VERDICT_RUNNING : VERDICT_SUSPECT;
}

struct verdict verdict_on_process(struct verdict earlier, const struct process_facts *facts) {
    struct verdict verdict = earlier;
    if (earlier.tie == TIE_NONE)
        verdict = (struct verdict){facts->job, UNKNOWN_UID, .tie = tie_of(&facts->ties)};
    /* Root's process has no tie, and so passes none on to a service or a login that it starts. */
    if (verdict.tie == TIE_NONE || facts->uid == 0)
        return (struct verdict){.kind = VERDICT_UNRELATED};
    /* A suspect whose owner was not proven stays one for life. */
    if (earlier.kind == VERDICT_SUSPECT && !verdict_proves_owner(&earlier, facts->uid))
        return earlier;
    if (!verdict_proves_owner(&verdict, facts->uid))
        verdict.job_user = facts->job_user;
    if (verdict_proves_tie(&verdict) && facts->job_state == JOB_ENDED)
        verdict.end = facts->starter_seen ? END_STARTER_GONE : END_SCRATCH_GONE;
    verdict.kind = kind_of(&verdict, facts);
    return verdict;
}

static bool proves_both_halves(const struct verdict *verdict, uid_t uid) {
    return verdict_proves_owner(verdict, uid) && verdict->end != END_UNPROVEN &&
           verdict->kind == VERDICT_LEFTOVER;
}

const struct leftover_process *verdict_leftover_process(const struct process *process) {
    bool lives = !process->defunct && !process->gone;
    return lives && proves_both_halves(&process->verdict, process->uid) ? (const void *)process
                                                                        : NULL;
}

const struct leftover_segment *verdict_leftover_segment(const struct segment *segment) {
    return proves_both_halves(&segment->verdict, segment->uid) ? (const void *)segment : NULL;
}

const struct process *leftover_as_process(const struct leftover_process *leftover) {
    return (const void *)leftover;
}

const struct segment *leftover_as_segment(const struct leftover_segment *leftover) {
    return (const void *)leftover;
}
