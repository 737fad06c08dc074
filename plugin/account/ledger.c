#include "account/ledger.h"

/* How long a job may take to end after an OOM kill, and still be said to have ended of it. */
static const double DYING_SECONDS = 60;

void ledger_free(struct ledger *ledger) {
    VEC_FREE(&ledger->processes);
    VEC_FREE(&ledger->jobs);
    VEC_FREE(&ledger->segments);
    VEC_FREE(&ledger->users);
    VEC_FREE(&ledger->owners);
    VEC_FREE(&ledger->program_names);
}

/* Processes and jobs both begin with their number, and are kept in its order. */
static int by_number(const void *a, const void *b) {
    return ORDER(*(const int *)a, *(const int *)b);
}

#define FIND(number, vec)                                                                          \
    ((vec).count ? bsearch(&(number), (vec).at, (vec).count, sizeof *(vec).at, by_number) : NULL)

void ledger_sort_processes(struct ledger *ledger) {
    VEC_SORT(&ledger->processes, by_number);
}

struct process *ledger_process(const struct ledger *ledger, pid_t pid) {
    return FIND(pid, ledger->processes);
}

struct job *ledger_job(const struct ledger *ledger, uint32_t serial) {
    return serial ? FIND(serial, ledger->jobs) : NULL;
}

struct job *ledger_add_job(struct ledger *ledger, enum job_state state) {
    struct job *job = VEC_PUSH(&ledger->jobs);
    if (!job)
        return NULL;
    job->serial = ++ledger->last_serial;
    job->state = state;
    job->identity = (struct job_identity){.user = UNKNOWN_UID, .started_at = NAN};
    job->sizes = (struct job_sizes){.requested_bytes = NAN, .allocated_bytes = NAN};
    job->ending = (struct job_ending){
        .at = ledger->now, .run_seconds = NAN, .history_at = INFINITY, .oom_at = NAN};
    job->cgroup.memory.oom_kills = job->totals.exceeded_since = NAN;
    job->peak = (struct job_peak){.upper_bytes = NAN, .limit_bytes = NAN};
    values_forget(job->subject.value);
    ledger->changed = true;
    return job;
}

struct user *ledger_user(const struct ledger *ledger, uid_t uid) {
    return VEC_FIND(user, &ledger->users, user->uid == uid);
}

struct user *ledger_note_user(struct ledger *ledger, uid_t uid) {
    struct user *user = ledger_user(ledger, uid);
    if (user || uid == UNKNOWN_UID)
        return user;
    return VEC_ADD(&ledger->users,
                   (struct user){uid, .first_wall = NAN, .last_wall = NAN, .files_wanted = true});
}

struct job *ledger_slot(const struct ledger *ledger, const char *slot) {
    /* A starter that outlived its startd can share a name with the new startd's. */
    struct job *newest = NULL;
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_RUNNING && text_equal(job->subject.who.slot, slot) &&
            (!newest || job->subject.who.starter_ticks >= newest->subject.who.starter_ticks))
            newest = job;
    return newest;
}

void ledger_end_pss(struct ledger *ledger, struct process *process) {
    struct job *job = process->counted ? ledger_job(ledger, process->verdict.job) : NULL;
    if (job) {
        job->usage.uncertainty += pss_end(&process->pss);
        job->usage.ran = job->usage.memfds.ran = true;
    }
    process->counted = false;
    process->table_bytes = process->highest_bytes = process->other_bytes = 0;
}

void ledger_note_oom_kill(struct ledger *ledger, struct job *job) {
    if (job->ending.oom_killed)
        return;
    job->ending.oom_killed = ledger->changed = true;
    job->ending.oom_at = ledger->now;
    ledger->oom_kills++;
}

bool process_is_billed(const struct process *process) {
    return process->verdict.job && process->verdict.kind != VERDICT_UNRELATED && !process->gone;
}

bool job_is_over(const struct job *job) {
    return job->state == JOB_ENDING || job->state == JOB_ENDED;
}

const char *job_ended_how(const struct job *job) {
    const struct job_ending *ending = &job->ending;
    bool survived =
        text_equal(ending->how, "exit 0") || ending->at - ending->oom_at > DYING_SECONDS;
    if (ending->oom_killed && !survived)
        return "oom";
    return ending->how[0] ? ending->how : "unknown";
}

const char *ledger_owner_of(const struct ledger *ledger, const struct job *job) {
    if (job->subject.who.owner[0])
        return job->subject.who.owner;
    const struct user *user =
        job->state == JOB_RUNNING ? NULL : ledger_user(ledger, job->identity.user);
    return user ? user->name : "";
}

bool user_name_is_known(const char *name) {
    return name[strspn(name, "0123456789")];
}
