#include "sample/endings.h"

#include "account/peak.h"
#include "sample/oom.h"

/* Short jobs in hundreds of slots write more in an interval than one read takes. */
enum { MAX_HISTORY_READS = 16 };

static bool is_same_run(const struct pass *pass, const struct job *job,
                        const struct history_entry *entry) {
    const struct identity *who = &job->subject.who;
    double began = pass_uptime_at(pass, entry->ended_wall - entry->run_seconds);
    if (job->ending.concluded || job->state == JOB_SUSPECT || job->ending.oom_unplaced)
        return false;
    if (!who->starter_ticks)
        return who->starter &&
               scratch_starter(entry->scratch, job->identity.execute) == who->starter;
    if (!text_equal(who->slot, entry->who.slot))
        return false;
    /* Matches a history entry to a run by its start time. If the job ids agree and the run has
     * ended, the times are not compared, since the wall clock may have stepped. */
    double lag = job->identity.started_at - began;
    /* After a very short job, the next one in the slot has nearly the same start time. The time of
     * the end tells them apart. */
    bool same_start = fabs(lag) < 2.5 && (lag < entry->run_seconds || lag < 1.5);
    /* A busy startd may start the starter long after the time that it records. */
    bool late_start = lag > 0 && lag < entry->run_seconds - 1;
    return who->global_job_id[0] ? text_equal(who->global_job_id, entry->who.global_job_id) &&
                                       (same_start || job_is_over(job))
                                 : (same_start || late_start) && job_is_over(job);
}

static void fill_in(char *known, size_t size, const char *from) {
    if (!known[0])
        text_format(known, size, "%s", from);
}

static void conclude(struct job *job, const struct history_entry *entry) {
    struct identity *who = &job->subject.who;
    fill_in(who->slot, sizeof who->slot, entry->who.slot);
    fill_in(who->name, sizeof who->name, entry->who.name);
    fill_in(who->owner, sizeof who->owner, entry->who.owner);
    fill_in(who->user, sizeof who->user, entry->who.user);
    fill_in(who->job_id, sizeof who->job_id, entry->who.job_id);
    fill_in(who->global_job_id, sizeof who->global_job_id, entry->who.global_job_id);
    if (isnan(job->sizes.requested_bytes))
        job->sizes.requested_bytes = entry->requested_bytes;
    if (isnan(job->sizes.allocated_bytes))
        job->sizes.allocated_bytes = entry->allocated_bytes;
    TEXT_COPY(job->ending.how, entry->ended);
    job->ending.run_seconds = entry->run_seconds;
    job->ending.concluded = true;
}

/* Gives the job any OOM kill that came in its slot while it ran. */
static void place_oom_kills(const struct pass *pass, struct ledger *ledger, struct job *job,
                            const struct history_entry *entry) {
    double ended = pass_uptime_at(pass, entry->ended_wall) + 1;
    VEC_EACH (kill, &ledger->jobs) {
        if (!kill->ending.oom_unplaced || kill->ending.concluded ||
            !text_equal(kill->subject.who.slot, entry->who.slot) || kill->ending.oom_at > ended ||
            kill->ending.oom_at < ended - entry->run_seconds - 2)
            continue;
        kill->ending.concluded = kill->ending.journaled = true;
        peak_note_limit(job, kill->peak.limit_bytes);
        ledger_note_oom_kill(ledger, job);
    }
}

void endings_read_history(struct endings *endings, const char *file, const struct pass *pass) {
    if (pass->number == 1)
        endings->cursor.since_wall = pass->wall;
    endings->next = endings->cursor;
    if (!file[0])
        return;
    int error = 0;
    size_t had = SIZE_MAX;
    for (int i = 0; i < MAX_HISTORY_READS && !error && had != endings->entries.count; i++) {
        had = endings->entries.count;
        error =
            history_read(FORMAT("%s%s", pass->host->root, file), &endings->next, &endings->entries);
    }
    if (error && error != -ENOENT && !file_is_shortage(error))
        LOG_ONCE(&endings->said_unreadable, LOG_WARNING,
                 "cannot read %s, so how jobs end is unknown: %s", file, file_problem(error));
}

static void take_entry(const struct history_entry *entry, const struct pass *pass,
                       struct ledger *ledger) {
    struct job *job = VEC_FIND(known, &ledger->jobs, is_same_run(pass, known, entry));
    if (!entry->who.global_job_id[0] || (!job && !(job = ledger_add_job(ledger, JOB_ENDING))))
        return;
    conclude(job, entry);
    job->ending.history_at = pass_uptime_at(pass, entry->ended_wall);
    place_oom_kills(pass, ledger, job, entry);
    /* An owner's name does not prove which Unix user ran the job. So it is used only for a job that
     * has no process to act on. */
    VEC_EACH (user, &ledger->users)
        if (!job->subject.who.starter && text_equal(user->name, entry->who.owner))
            job->identity.user = user->uid;
    job->identity.started_at = fmin(job->identity.started_at,
                                    pass_uptime_at(pass, entry->ended_wall - entry->run_seconds));
    ledger->changed = true;
}

/* Shared memory that a user made within the span of their jobs is suspect. */
static void widen_users_span(const struct pass *pass, struct ledger *ledger,
                             const struct job *job) {
    struct user *user = ledger_note_user(ledger, job->identity.user);
    if (!user || isnan(job->identity.started_at))
        return;
    user->first_wall = fmin(user->first_wall, pass_wall_at(pass, job->identity.started_at));
    user->last_wall = fmax(user->last_wall, pass_wall_at(pass, job->ending.at));
    user->files_wanted = true;
}

static bool is_live_startd(const struct process *process) {
    return process && process->role == ROLE_STARTD && !process->gone && !process->defunct;
}

static bool history_will_come(struct ledger *ledger, const struct job *job) {
    const struct identity *who = &job->subject.who;
    if (!job->ending.oom_unplaced)
        return who->starter_ticks && is_live_startd(ledger_process(ledger, job->identity.startd));
    /* If the job survived the OOM kill, its history entry is not worth waiting for. */
    const struct job *seen = oom_job_in_slot_at(ledger, who->slot, job->ending.oom_at);
    return (!seen || seen->state != JOB_RUNNING) &&
           VEC_FIND(process, &ledger->processes, is_live_startd(process));
}

static double history_patience(struct ledger *ledger, const struct job *job) {
    return history_will_come(ledger, job) ? BUSY_STARTD_SECONDS : HISTORY_SECONDS;
}

void endings_take_history(struct endings *endings, bool has_history, const struct pass *pass,
                          struct ledger *ledger) {
    if (ledger->processes_known) {
        endings->cursor = endings->next;
        VEC_EACH (entry, &endings->entries)
            take_entry(entry, pass, ledger);
    }
    VEC_FREE(&endings->entries);
    VEC_EACH (job, &ledger->jobs) {
        struct job_ending *ending = &job->ending;
        if (job->state == JOB_ENDED && !ending->in_users_span)
            widen_users_span(pass, ledger, job);
        ending->in_users_span = job->state == JOB_ENDED;
        if (!job_is_over(job) || ending->concluded ||
            (has_history && pass->now - ending->at < history_patience(ledger, job)))
            continue;
        ending->concluded = true;
        if (ending->oom_unplaced) {
            struct job *seen = oom_job_in_slot_at(ledger, job->subject.who.slot, ending->oom_at);
            peak_note_limit(seen ? seen : job, job->peak.limit_bytes);
            ledger_note_oom_kill(ledger, seen ? seen : job);
        }
    }
}

static bool is_wanted(const struct job *job) {
    const struct holdings *holds = &job->totals.holds;
    return holds->live || holds->defunct || holds->segments ||
           job->subject.value[SLOT_USED] >= MIB || job->state == JOB_RUNNING ||
           job->state == JOB_ENDING || (job->state == JOB_ENDED && !job->ending.concluded);
}

void endings_forget(struct ledger *ledger) {
    if (ledger->processes_known) /* Before the first sample the processes are unknown as well. */
        VEC_KEEP(job, &ledger->jobs, is_wanted(job));
}
