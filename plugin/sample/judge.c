#include "sample/judge.h"

#include "sample/daemons.h"
#include "sample/measure.h"
#include "sample/scan.h"

/* The process has been left pending, and is looked at again in the next sample. */
enum { NOT_YET = -EINPROGRESS };

/* One process under examination. */
struct examination {
    struct pass *pass;
    struct layout *layout;
    struct ledger *ledger;
    struct process *process;
    bool launched; /* It is the child of a running job's starter. */
    struct job *job;
    struct tie_facts ties;
    struct scratch scratch;
    struct job_cgroup_name cgroup;
};

struct process_facts judge_facts_of(const struct job *job, uid_t uid) {
    if (!job)
        return (struct process_facts){uid, .job_user = UNKNOWN_UID};
    return (struct process_facts){uid, .job = job->serial, .job_user = job->identity.user,
                                  .job_state = job->state,
                                  .starter_seen = job->subject.who.starter_ticks};
}

/* Reads the facts on a job that no sample saw, and that is known only by the name of its scratch
 * directory. The job was running at the uptime `since`. */
static struct job_facts read_unseen_job(struct pass *pass, const struct ledger *ledger,
                                        const char *execute, pid_t starter, double since) {
    struct proc_stat stat;
    int error = proc_read_stat_of(pass->host->proc, starter, &stat);
    pass_ran_short(pass, error);
    bool reused = !error && proc_ticks_to_seconds(stat.start_ticks) > since;
    /* A later starter with the same PID has a directory of the same name. */
    const struct process *holder = ledger_process(ledger, starter);
    bool missing = access(FORMAT("%s%s/dir_%d", pass->host->root, execute, starter), F_OK) < 0 &&
                   errno == ENOENT;
    return (struct job_facts){.starter_gone = reused || error == -ESRCH || (!error && stat.zombie),
                              .scratch_gone =
                                  missing || (reused && holder && holder->role == ROLE_STARTER)};
}

static void judge_job(struct pass *pass, struct ledger *ledger, struct job *job) {
    const struct identity *who = &job->subject.who;
    const struct process *starter = ledger_process(ledger, who->starter);
    struct job_facts facts = {.seconds_since_end = pass->now - job->ending.at};
    if (job->state == JOB_RUNNING)
        facts.starter_gone = !starter || starter->gone || starter->defunct ||
                             starter->start_ticks != who->starter_ticks;
    else if (job->state == JOB_SUSPECT && who->starter)
        facts = read_unseen_job(pass, ledger, job->identity.execute, who->starter,
                                job->identity.started_at);
    enum job_state state = verdict_on_job(job->state, facts);
    if (state == job->state)
        return;
    job->state = state;
    ledger->changed = true;
    ledger->starts_and_ends += state == JOB_ENDING;
    if (state == JOB_ENDING)
        job->ending.at = pass->now;
}

/* The latest job in that state that had this starter's PID before the process began. */
static struct job *job_of_starter(const struct examination *it, enum job_state state) {
    struct job *latest = NULL;
    VEC_EACH (job, &it->ledger->jobs) {
        const struct identity *who = &job->subject.who;
        bool other_user = job->identity.user != UNKNOWN_UID && it->scratch.owner != UNKNOWN_UID &&
                          job->identity.user != it->scratch.owner;
        if ((job_is_over(job) ? JOB_ENDING : job->state) == state && !other_user &&
            who->starter == it->scratch.mount.starter &&
            who->starter_ticks <= it->process->start_ticks &&
            (!latest || who->starter_ticks >= latest->subject.who.starter_ticks))
            latest = job;
    }
    return latest;
}

static int find_job_of_scratch(struct examination *it) {
    const struct scratch *scratch = &it->scratch;
    struct job *running = job_of_starter(it, JOB_RUNNING);
    struct job *over = job_of_starter(it, JOB_ENDING);
    /* A deleted directory is an earlier job's, unless this job has deleted its own. */
    if (running && !(over && scratch->mount.deleted && running->identity.mount_namespace &&
                     running->identity.mount_namespace != scratch->namespace)) {
        it->job = running;
        return 0;
    }
    double started_at = proc_ticks_to_seconds(it->process->start_ticks);
    struct job_facts facts =
        read_unseen_job(it->pass, it->ledger, scratch->execute, scratch->mount.starter, started_at);
    const struct process *starter = ledger_process(it->ledger, scratch->mount.starter);
    if (!facts.starter_gone && (!starter || starter->gone || !starter->verdict.kind))
        return NOT_YET; /* That starter began after /proc was listed, so the next sample may
                           recognise it. */
    bool seen = over && over->subject.who.starter_ticks;
    enum job_state state = verdict_on_job(seen ? JOB_RUNNING : JOB_SUSPECT, facts);
    it->job = state == JOB_ENDING ? over : job_of_starter(it, JOB_SUSPECT);
    if (it->job)
        return 0;
    if (!(it->job = ledger_add_job(it->ledger, state == JOB_ENDING ? state : JOB_SUSPECT)))
        return -ENOMEM;
    it->job->subject.who.starter = scratch->mount.starter;
    it->job->identity.started_at = started_at;
    TEXT_COPY(it->job->identity.execute, scratch->execute);
    return 0;
}

/* Looks for the ties that a process keeps when it detaches from its parent. */
static int read_ties(struct examination *it, int handle) {
    struct tie_facts *ties = &it->ties;
    const struct host *host = it->pass->host;
    int error = host->can_inspect ? layout_read_scratch(it->layout, host, handle, &it->scratch) : 0;
    if (error)
        return error;
    it->cgroup = layout_read_cgroup(it->layout, it->pass, handle);
    struct job *tenant = it->cgroup.slot[0] ? ledger_slot(it->ledger, it->cgroup.slot) : NULL;
    ties->has_scratch_mount = it->scratch.mount.starter;
    ties->mounts_built_by_root = it->scratch.built_by_root;
    ties->hinted = it->scratch.on_slot_volume;
    ties->in_slot_cgroup = it->cgroup.slot[0];
    ties->slot_job_older = tenant && tenant->subject.who.starter_ticks <= it->process->start_ticks;
    if (it->job)
        return 0;
    if (ties->has_scratch_mount && ties->mounts_built_by_root)
        return find_job_of_scratch(it);
    it->job = ties->slot_job_older && !ties->parent_is_suspect ? tenant : NULL;
    /* The starter of so young a process may have begun after the listing. */
    bool young = it->pass->now - proc_ticks_to_seconds(it->process->start_ticks) < SETTLE_SECONDS;
    return ties->in_slot_cgroup && !it->job && young ? NOT_YET : 0;
}

/* A job that checkpoints is started again in a new mount namespace. A session gets one as well, but
 * the starter then still has a child in the job's. */
static bool namespace_is_deserted(const struct examination *it) {
    VEC_EACH (child, &it->ledger->processes) {
        if (child->parent != it->job->subject.who.starter || child->gone)
            continue;
        AUTO_CLOSE int handle = scan_open(it->pass->host->proc, child);
        uint64_t namespace;
        int error = handle < 0 ? handle : mounts_namespace(handle, &namespace);
        if (error ? pass_ran_short(it->pass, error)
                  : namespace == it->job->identity.mount_namespace)
            return false;
    }
    return true;
}

/* Notes what the process shows of its job, and returns the owner of the job's scratch directory. */
static uid_t learn_of_job(const struct examination *it) {
    struct job_identity *known = &it->job->identity;
    const struct scratch *scratch = &it->scratch;
    bool own_scratch =
        scratch->built_by_root && scratch->mount.starter == it->job->subject.who.starter;
    uid_t owner = own_scratch && scratch->owner != UNKNOWN_UID ? scratch->owner : known->user;
    if (owner == UNKNOWN_UID && it->job->state == JOB_RUNNING)
        owner = layout_read_user(it->pass, it->job);
    if (known->user == UNKNOWN_UID && owner == it->process->uid)
        known->user = owner;
    if (scratch->built_by_root && known->mount_namespace != scratch->namespace &&
        (known->mount_namespace ? it->launched && namespace_is_deserted(it)
                                : own_scratch || it->launched))
        known->mount_namespace = scratch->namespace;
    if (it->launched && it->cgroup.of_session)
        TEXT_COPY(it->job->session.path, it->cgroup.path);
    if (it->launched || !it->ties.parent_in_job)
        known->joined_at = it->pass->now;
    return owner;
}

/* Suspects get a record for each user and cgroup, so that no job in that cgroup is billed for
 * them. */
static struct job *suspects_record(const struct examination *it) {
    const char *path = it->cgroup.slot[0] ? it->cgroup.path : "";
    struct job *job = VEC_FIND(known, &it->ledger->jobs,
                               !known->subject.who.starter && known->state == JOB_SUSPECT &&
                                   known->identity.user == it->process->uid &&
                                   text_equal(known->cgroup.path, path));
    if (!job && (job = ledger_add_job(it->ledger, JOB_SUSPECT))) {
        job->identity.user = it->process->uid;
        TEXT_COPY(job->cgroup.path, path);
        TEXT_COPY(job->subject.who.slot, it->cgroup.slot);
    }
    return job;
}

static int record_verdict(const struct examination *it) {
    struct process *process = it->process;
    struct process_facts facts = judge_facts_of(it->job, process->uid);
    bool among_suspects = it->job && !it->job->subject.who.starter;
    facts.ties = it->ties;
    if (it->job && !among_suspects && process->uid != 0)
        facts.job_user = learn_of_job(it);
    if (it->pass->shortage)
        return it->pass->shortage;
    struct verdict verdict = verdict_on_process(process->verdict, &facts);
    if (verdict.kind == VERDICT_SUSPECT && !verdict_proves_owner(&verdict, process->uid) &&
        !among_suspects) {
        const struct job *record = suspects_record(it);
        if (!record)
            return -ENOMEM;
        ledger_end_pss(it->ledger, process);
        verdict.job = record->serial;
    }
    it->ledger->changed |= verdict.job != process->verdict.job ||
                           (verdict.job && verdict.kind != process->verdict.kind);
    process->verdict = verdict;
    process->new_user = false;
    return 0;
}

/* Reads what the verdict still lacks. Most new processes are children of a job's, and need none.
 * The starter's own child is read, since it shows which mount namespace HTCondor has built. */
static int read_facts(struct examination *it) {
    struct process *process = it->process;
    bool known = it->job && it->job->identity.user != UNKNOWN_UID &&
                 (it->job->state == JOB_RUNNING || it->job->identity.user == process->uid);
    if (process->uid == 0)
        return daemons_recognise(it->pass, it->layout, it->ledger, process) ? 0 : NOT_YET;
    if ((known && !it->launched) || process->defunct || process->uid == UNKNOWN_UID)
        return 0;
    if (!it->layout->execute.count)
        return 0;
    AUTO_CLOSE int handle = scan_open(it->pass->host->proc, process);
    int error = handle < 0 ? handle : read_ties(it, handle);
    /* A process that is tied to its job already is not lost to it by a failed read. */
    return it->job && !file_is_shortage(error) ? 0 : error;
}

/* Returns NOT_YET while the parent is pending, since that may be a starter. */
static int follow_parent(struct examination *it) {
    const struct process *parent = ledger_process(it->ledger, it->process->parent);
    if (!parent || parent == it->process || parent->start_ticks > it->process->start_ticks)
        return 0;
    struct job *job = ledger_job(it->ledger, parent->verdict.job);
    it->launched = parent->role == ROLE_STARTER && job && job->state == JOB_RUNNING;
    it->ties.parent_in_job = job && job->subject.who.starter;
    it->ties.parent_is_suspect = job && !it->ties.parent_in_job;
    if (!it->job && it->ties.parent_in_job)
        it->job = job;
    return !it->job && !parent->verdict.kind && !parent->gone && !parent->unreadable ? NOT_YET : 0;
}

static int examine(struct examination *it) {
    struct process *process = it->process;
    it->job = ledger_job(it->ledger, process->verdict.job);
    if (follow_parent(it))
        return NOT_YET;
    struct proc_status status = {0};
    bool is_new = process->verdict.kind == VERDICT_PENDING;
    int error = is_new ? measure_read_status(it->pass, process, &status) : 0;
    if (error && !(it->job && error == -ESRCH))
        return error;
    if ((error = read_facts(it)) || process->role == ROLE_STARTER)
        return error;
    if ((error = record_verdict(it)) || !is_new || !process->verdict.job)
        return error;
    measure_take_status(it->pass, it->ledger, process, &status);
    return 0;
}

static bool needs_verdict(const struct ledger *ledger, const struct process *process) {
    const struct verdict *verdict = &process->verdict;
    if (process->gone || process->role != ROLE_NONE)
        return false;
    if (verdict->kind == VERDICT_PENDING || process->new_user)
        return true;
    const struct job *job = ledger_job(ledger, verdict->job);
    return job && job_is_over(job) &&
           (job->state == JOB_ENDED ? verdict->end == END_UNPROVEN
                                    : verdict->kind == VERDICT_SUSPECT);
}

static int oldest_first(const void *a, const void *b) {
    const struct process *first = *(struct process *const *)a;
    const struct process *second = *(struct process *const *)b;
    return first->start_ticks != second->start_ticks
               ? ORDER(first->start_ticks, second->start_ticks)
               : ORDER(first->pid, second->pid);
}

/* Parents come before their children, which take their job from them. */
static void judge_processes(struct pass *pass, struct layout *layout, struct ledger *ledger) {
    VEC(struct process *) waiting = {0};
    VEC_EACH (process, &ledger->processes) {
        if (layout->changed && !process->verdict.job && !process->role && process->uid != 0) {
            process->verdict = (struct verdict){0};
            process->searched = false;
        }
        if (needs_verdict(ledger, process) && !VEC_ADD(&waiting, process))
            pass_ran_short(pass, -ENOMEM);
    }
    layout->changed = false;
    VEC_SORT(&waiting, oldest_first);
    VEC_EACH (process, &waiting) {
        int error = examine(&(struct examination){pass, layout, ledger, .process = *process});
        if (!pass_ran_short(pass, error) && !(*process)->verdict.job)
            (*process)->unreadable = error && error != -ESRCH && error != NOT_YET;
    }
    VEC_FREE(&waiting);
}

void judge_all(struct pass *pass, struct layout *layout, struct ledger *ledger) {
    if (!ledger->processes_known)
        return;
    VEC_EACH (job, &ledger->jobs)
        judge_job(pass, ledger, job);
    judge_processes(pass, layout, ledger);
    if (layout->changed)
        judge_processes(pass, layout, ledger);
    ledger->processes_known = !pass->shortage;
}

void judge_hinted(struct pass *pass, struct ledger *ledger, struct process *process) {
    struct examination it = {pass, .ledger = ledger, .process = process, .ties.hinted = true};
    if (!pass_ran_short(pass, record_verdict(&it)))
        measure_process(pass, ledger, process);
}
