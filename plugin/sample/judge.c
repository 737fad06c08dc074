/* A process belongs to a job on proof that no user can fake: its ancestry as we saw it, the job's
 * mount namespace together with the job's user, or the job's cgroup. It then does so for life. */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "sample/steps.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>

enum finding { FOUND_NOTHING, FOUND_PROOF, FOUND_SIGN, ASK_LATER, CANNOT_READ };

static enum finding failed(struct sampler *sampler, int error) {
    return error == -ESRCH || sampler_ran_short(sampler, error) ? ASK_LATER : CANNOT_READ;
}

static enum finding join(struct sampler *sampler, struct process *process, struct job *job) {
    if (!job)
        return failed(sampler, -ENOMEM);
    process->standing = STANDING_MEMBER;
    process->job = job->serial;
    sampler->ledger.changed = true;
    return FOUND_PROOF;
}

static enum finding join_on_proof(struct sampler *sampler, struct process *process,
                                  struct job *job) {
    if (job) {
        job->uid = process->uid;
        job->wants_cgroup = true;
    }
    return join(sampler, process, job);
}

/* The job's user owns its scratch directory: dir_N/scratch from 25 on, dir_N itself before. */
enum truth judge_is_jobs_user(const struct sampler *sampler, const struct job *job, uid_t uid) {
    if (job->uid == uid)
        return TRUTH_YES;
    static const char *const PLACES[] = {"/scratch", ""};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        char path[PATH_MAX];
        struct stat status;
        TEXT_FORMAT(path, "%s%s/dir_%d%s", sampler->host.root, job->execute,
                    job->subject.who.starter, PLACES[i]);
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            return status.st_uid == uid ? TRUTH_YES : TRUTH_NO;
    }
    return job->uid == UNKNOWN_UID ? TRUTH_UNKNOWN : TRUTH_NO;
}

/* The latest job that had this starter's id before the process began. */
static struct job *job_of_starter(const struct ledger *ledger, pid_t starter,
                                  const struct process *process, bool running) {
    struct job *latest = NULL;
    VEC_EACH (job, &ledger->jobs)
        if ((running ? job->state == JOB_RUNNING : job_is_over(job)) &&
            job->subject.who.starter == starter &&
            job->subject.who.starter_ticks <= process->start_ticks &&
            (!latest || job->subject.who.starter_ticks > latest->subject.who.starter_ticks))
            latest = job;
    return latest;
}

/* A starter that the listing missed, or that has not been recognised yet. */
static bool starter_may_run(const struct sampler *sampler, pid_t pid,
                            const struct process *process) {
    AUTO_CLOSE int handle = proc_open(sampler->host.proc, pid);
    struct proc_stat stat;
    struct proc_status status;
    int error = handle < 0 ? handle : proc_read_stat(handle, &stat);
    if (!error)
        error = proc_read_status(handle, &status);
    if (error)
        return error != -ESRCH;
    return status.uid == 0 && !stat.zombie && text_equal(stat.name, "condor_starter") &&
           stat.start_ticks <= process->start_ticks;
}

static enum finding join_namespace(struct sampler *sampler, struct process *process,
                                   struct job *job, uint64_t namespace) {
    if (job && !job->mount_namespace)
        job->mount_namespace = namespace;
    return join_on_proof(sampler, process, job);
}

static enum finding join_scratch(struct sampler *sampler, struct process *process,
                                 const struct execute_dir *dir, struct scratch_mount scratch,
                                 uint64_t namespace) {
    struct ledger *ledger = &sampler->ledger;
    struct job *job = job_of_starter(ledger, scratch.starter, process, true);
    /* A deleted directory is an earlier job's, unless this job has deleted its own. */
    bool earlier = job && scratch.deleted && job->mount_namespace &&
                   job->mount_namespace != namespace &&
                   job_of_starter(ledger, scratch.starter, process, false);
    if (job && !earlier && judge_is_jobs_user(sampler, job, process->uid) == TRUTH_NO)
        return FOUND_SIGN;
    if (job && !earlier)
        return join_namespace(sampler, process, job, namespace);
    if (!job && starter_may_run(sampler, scratch.starter, process))
        return ASK_LATER;
    job = job_of_starter(ledger, scratch.starter, process, false);
    if (job && job->uid != UNKNOWN_UID && job->uid != process->uid)
        return FOUND_SIGN;
    if (!job && (job = ledger_add_job(ledger, JOB_ENDING))) {
        job->subject.who.starter = scratch.starter;
        job->started_at = proc_ticks_to_seconds(process->start_ticks);
        TEXT_COPY(job->execute, dir->path);
    }
    return join_namespace(sampler, process, job, namespace);
}

static enum finding by_mounts(struct sampler *sampler, struct process *process, int handle) {
    uint64_t namespace;
    int error = mounts_namespace(handle, &namespace);
    if (error)
        return failed(sampler, error);
    if (namespace == sampler->host.mount_namespace)
        return FOUND_NOTHING;
    AUTO_MOUNTS struct mounts mounts = {0};
    error = mounts_read(handle, &mounts);
    if (error) /* Only a user's own namespace can be past the limit, and that proves nothing. */
        return error == -EFBIG ? FOUND_NOTHING : failed(sampler, error);
    VEC_EACH (dir, &sampler->execute) {
        struct scratch_mount scratch;
        if (!scratch_find_mount(&mounts, dir, &scratch))
            continue;
        /* Asked after the reading, since a process can leave root's namespace but not return. */
        int by_root = sampler->live ? mounts_built_by_root(sampler->host.proc, handle) : 1;
        if (by_root < 0)
            return failed(sampler, by_root);
        return by_root ? join_scratch(sampler, process, dir, scratch, namespace) : FOUND_SIGN;
    }
    return FOUND_NOTHING;
}

static enum finding by_cgroup(struct sampler *sampler, struct process *process, int handle) {
    struct ledger *ledger = &sampler->ledger;
    char path[CGROUP_SIZE];
    char slot[SLOT_SIZE];
    if (!cgroups_of_process(sampler, handle, path, slot) || !slot[0])
        return FOUND_NOTHING;
    struct job *job = ledger_slot(ledger, slot);
    if (job && job->subject.who.starter_ticks <= process->start_ticks)
        return join_on_proof(sampler, process, job);
    /* So young that its starter may have begun behind the listing's back. */
    if (ledger->now - proc_ticks_to_seconds(process->start_ticks) < SETTLE_SECONDS)
        return ASK_LATER;
    job = NULL;
    VEC_EACH (over, &ledger->jobs)
        if (job_is_over(over) && text_equal(over->cgroup.path, path) &&
            over->subject.who.starter_ticks <= process->start_ticks &&
            (over->uid == process->uid || over->uid == UNKNOWN_UID))
            job = over;
    if (!job && (job = ledger_add_job(ledger, JOB_ENDING))) {
        TEXT_COPY(job->subject.who.slot, slot);
        TEXT_COPY(job->cgroup.path, path);
    }
    return join_on_proof(sampler, process, job);
}

static struct process *parent_of(const struct ledger *ledger, const struct process *process) {
    struct process *parent = ledger_process(ledger, process->parent);
    return parent && parent != process && parent->start_ticks <= process->start_ticks ? parent
                                                                                      : NULL;
}

static bool by_ancestry(struct sampler *sampler, struct process *process) {
    struct process *parent = parent_of(&sampler->ledger, process);
    struct job *job = parent ? ledger_job(&sampler->ledger, parent->job) : NULL;
    if (!job || job->state == JOB_SUSPECT)
        return false;
    join(sampler, process, job);
    bool of_member = parent->standing == STANDING_MEMBER;
    if (of_member && parent->uid == UNKNOWN_UID) /* It comes from the stored state. */
        measure_process(sampler, parent);
    process->via_root =
        of_member && (!parent->uid || parent->uid == UNKNOWN_UID || parent->via_root);
    measure_process(sampler, process); /* Its children are judged by its user. */
    return true;
}

static enum finding examine(struct sampler *sampler, struct process *process) {
    AUTO_CLOSE int handle = scan_open(sampler->host.proc, process);
    struct proc_status status;
    int error = handle < 0 ? handle : proc_read_status(handle, &status);
    if (error)
        return failed(sampler, error);
    process->uid = status.uid;
    if (daemons_recognise(sampler, process, handle))
        return ASK_LATER; /* Its standing is set, or stays unjudged. */
    if (process->uid == 0 || !sampler->execute.count)
        return FOUND_NOTHING;
    enum finding mounts =
        sampler->host.can_inspect ? by_mounts(sampler, process, handle) : FOUND_NOTHING;
    if (mounts != FOUND_NOTHING && mounts != FOUND_SIGN)
        return mounts;
    enum finding cgroup = by_cgroup(sampler, process, handle);
    return cgroup == FOUND_NOTHING ? mounts : cgroup;
}

static void judge(struct sampler *sampler, struct process *process) {
    if (by_ancestry(sampler, process))
        return;
    /* A parent that is in doubt may be a starter, and this process then a pilot's. */
    const struct process *parent = parent_of(&sampler->ledger, process);
    if (parent && parent->standing == STANDING_UNJUDGED && !parent->gone && !parent->unreadable)
        return;
    enum finding finding = process->defunct ? FOUND_NOTHING : examine(sampler, process);
    process->unreadable = finding == CANNOT_READ;
    if (finding == FOUND_NOTHING && !sampler->shortage)
        process->standing = STANDING_OUTSIDE;
    else if (finding == FOUND_SIGN && !sampler->shortage)
        suspects_join(sampler, process);
}

static int oldest_first(const void *a, const void *b) {
    const struct process *first = *(struct process *const *)a;
    const struct process *second = *(struct process *const *)b;
    return first->start_ticks != second->start_ticks
               ? ORDER(first->start_ticks, second->start_ticks)
               : ORDER(first->pid, second->pid);
}

static void end_jobs(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    VEC_EACH (job, &ledger->jobs) {
        const struct process *starter = ledger_process(ledger, job->subject.who.starter);
        if (job->state != JOB_RUNNING || (starter && !starter->gone && !starter->defunct &&
                                          starter->start_ticks == job->subject.who.starter_ticks))
            continue;
        job->state = JOB_ENDING;
        job->ended_at = ledger->now;
        ledger->changed = sampler->startd.slots_changed = true;
    }
}

static void judge_all(struct sampler *sampler) {
    VEC(struct process *) waiting = {0};

    VEC_EACH (process, &sampler->ledger.processes) {
        if (sampler->judge_again && process->standing == STANDING_OUTSIDE && process->uid != 0) {
            process->standing = STANDING_UNJUDGED;
            process->searched = false;
        }
        if (process->standing != STANDING_UNJUDGED || process->gone)
            continue;
        struct process **place = VEC_PUSH(&waiting);
        if (place)
            *place = process;
        else
            sampler_ran_short(sampler, -ENOMEM);
    }
    sampler->judge_again = false;
    VEC_SORT(&waiting, oldest_first);
    VEC_EACH (process, &waiting)
        judge(sampler, *process);
    VEC_FREE(&waiting);
}

void judge_processes(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    ledger->leftovers_known = false;
    if (!ledger->processes_known)
        return;
    end_jobs(sampler);
    judge_all(sampler);
    if (sampler->judge_again)
        judge_all(sampler);
    ledger->processes_known = !sampler->shortage;
    bool has_htcondor = sampler->execute.count || sampler->startd.pid;
    ledger->leftovers_known = has_htcondor ? sampler->execute.count && sampler->host.can_inspect
                                           : sampler->startd.config_current;
    if (has_htcondor && !sampler->host.can_inspect)
        LOG_ONCE(&sampler->said.unprivileged, LOG_WARNING,
                 "cannot look into other users' processes, so their memory is unknown: run as "
                 "root, with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}
