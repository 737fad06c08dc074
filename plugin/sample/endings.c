/* How each job ended, and how long its record is kept. */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "sample/steps.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

/* How long the startd may take to write a job's history. */
static const double HISTORY_SECONDS = 10;

/* How long a job may take to end after an OOM kill, and still be said to have ended of it. */
static const double DYING_SECONDS = 60;

static double uptime_at(const struct sampler *sampler, double wall) {
    return sampler->ledger.now - (sampler->wall - wall);
}

static bool is_same_run(const struct sampler *sampler, const struct job *job,
                        const struct history_entry *entry) {
    const struct identity *who = &job->subject.who;
    double began = uptime_at(sampler, entry->ended_wall - entry->run_seconds);
    if (job->concluded || job->state == JOB_SUSPECT || job->unplaced_oom)
        return false;
    if (!who->starter_ticks)
        return who->starter && scratch_starter(entry->scratch, job->execute) == who->starter;
    if (!text_equal(who->slot, entry->slot))
        return false;
    /* HTCondor's times are by the wall clock, which may have stepped. A run that has ended and has
     * the job's name needs none: entries come in order, and the oldest such run is asked first. */
    bool same_start = fabs(job->started_at - began) < 2.5;
    return who->global_job_id[0] ? text_equal(who->global_job_id, entry->global_job_id) &&
                                       (same_start || job_is_over(job))
                                 : same_start && job_is_over(job);
}

static void fill_in(char *known, size_t size, const char *from) {
    if (!known[0])
        text_format(known, size, "%s", from);
}

static void conclude(struct job *job, const struct history_entry *entry) {
    struct identity *who = &job->subject.who;
    double *value = job->subject.value;
    fill_in(who->slot, sizeof who->slot, entry->slot);
    fill_in(who->name, sizeof who->name, entry->name);
    fill_in(who->owner, sizeof who->owner, entry->owner);
    fill_in(who->user, sizeof who->user, entry->user);
    fill_in(who->job_id, sizeof who->job_id, entry->job_id);
    fill_in(who->global_job_id, sizeof who->global_job_id, entry->global_job_id);
    if (isnan(value[SLOT_REQUESTED]))
        value[SLOT_REQUESTED] = entry->requested_bytes;
    if (isnan(value[SLOT_ALLOCATED]))
        value[SLOT_ALLOCATED] = entry->allocated_bytes;
    TEXT_COPY(job->ended_how, entry->ended);
    job->run_seconds = entry->run_seconds;
    job->concluded = true;
}

/* Gives the job any OOM kill that came in its slot while it ran. */
static void place_oom_kills(struct sampler *sampler, struct job *job,
                            const struct history_entry *entry) {
    double ended = uptime_at(sampler, entry->ended_wall) + 1;
    VEC_EACH (kill, &sampler->ledger.jobs) {
        if (!kill->unplaced_oom || kill->concluded ||
            !text_equal(kill->subject.who.slot, entry->slot) || kill->oom_at > ended ||
            kill->oom_at < ended - entry->run_seconds - 2)
            continue;
        kill->concluded = kill->journaled = true;
        oom_note(sampler, job);
    }
}

void endings_read_history(struct sampler *sampler) {
    const char *file = sampler->startd.config.history_file;
    char path[PATH_MAX];
    int error = 0;
    sampler->ended.next = sampler->history;
    if (file[0] && TEXT_FORMAT(path, "%s%s", sampler->host.root, file))
        error = history_read(path, &sampler->ended.next, &sampler->ended.entries);
    if (error && error != -ENOENT && !file_is_shortage(error))
        LOG_ONCE(&sampler->said.history, LOG_WARNING,
                 "cannot read %s, so how jobs end is unknown: %s", path, file_problem(error));
}

void endings_take_history(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    if (ledger->processes_known)
        sampler->history = sampler->ended.next;
    else
        sampler->ended.entries.count = 0;
    VEC_EACH (entry, &sampler->ended.entries) {
        struct job *job = NULL;
        VEC_EACH (known, &ledger->jobs)
            if (!job && is_same_run(sampler, known, entry))
                job = known;
        if (!entry->global_job_id[0] || (!job && !(job = ledger_add_job(ledger, JOB_ENDING))))
            continue;
        conclude(job, entry);
        place_oom_kills(sampler, job, entry);
        if (job->uid == UNKNOWN_UID)
            VEC_EACH (user, &ledger->users)
                if (text_equal(user->name, entry->owner))
                    job->uid = user->uid;
        job->started_at =
            fmin(job->started_at, uptime_at(sampler, entry->ended_wall - entry->run_seconds));
        ledger->changed = true;
    }
    VEC_FREE(&sampler->ended.entries);
}

static void note_users_span(struct sampler *sampler, const struct job *job) {
    struct user *user = ledger_note_user(&sampler->ledger, job->uid);
    double wall_at_boot = sampler->wall - sampler->ledger.now;
    if (!user || isnan(job->started_at))
        return;
    user->first_wall = fmin(user->first_wall, wall_at_boot + job->started_at);
    user->last_wall = fmax(user->last_wall, wall_at_boot + job->ended_at);
    sampler->files_wanted = true;
}

void endings_advance(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    bool has_history = sampler->startd.config.history_file[0] || !sampler->startd.config_current;
    VEC_EACH (job, &ledger->jobs) {
        double since = ledger->now - job->ended_at;
        if (job->state == JOB_ENDING && since >= SETTLE_SECONDS && ledger->processes_known) {
            job->state = JOB_ENDED;
            ledger->changed = true;
            note_users_span(sampler, job);
        }
        if (!job_is_over(job) || job->concluded || (has_history && since < HISTORY_SECONDS))
            continue;
        job->concluded = true;
        if (job->unplaced_oom) {
            struct job *seen = oom_job_in_slot_at(ledger, job->subject.who.slot, job->oom_at);
            oom_note(sampler, seen ? seen : job);
        }
    }
}

const char *sampler_job_ending(const struct job *job) {
    bool survived =
        text_equal(job->ended_how, "exit 0") || job->ended_at - job->oom_at > DYING_SECONDS;
    if (job->oom_killed && !survived)
        return "oom";
    return job->ended_how[0] ? job->ended_how : "unknown";
}

static bool is_wanted(struct sampler *sampler, struct job *job) {
    bool holds = job->holds.live || job->holds.defunct || job->holds.segments ||
                 job->holds.services || job->subject.value[SLOT_USED] >= MIB;
    if (holds || job->state == JOB_RUNNING || job->state == JOB_ENDING ||
        (job->state == JOB_ENDED && !job->concluded))
        return true;
    sampler_leave_behind(sampler, &job->exact_read);
    return false;
}

void endings_forget(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    size_t count = ledger->jobs.count;
    if (ledger->processes_known) /* False before the first sample, too. */
        VEC_KEEP(job, &ledger->jobs, is_wanted(sampler, job));
    if (count == ledger->jobs.count)
        return;
    /* Root's processes hold no job open. */
    VEC_EACH (process, &ledger->processes)
        if (process->job && !ledger_job(ledger, process->job)) {
            process->job = 0;
            process->standing = STANDING_OUTSIDE;
        }
}
