#include "sample/oom.h"

#include "account/peak.h"
#include "linux/proc.h"

struct job *oom_job_in_slot_at(struct ledger *ledger, const char *slot, double when) {
    struct job *latest = NULL;
    VEC_EACH (job, &ledger->jobs)
        if (job->state != JOB_SUSPECT && text_equal(job->subject.who.slot, slot) &&
            job->identity.started_at <= when &&
            (job->state == JOB_RUNNING || job->ending.at >= when) &&
            (!latest || job->identity.started_at > latest->identity.started_at))
            latest = job;
    return latest;
}

struct job *oom_job_of_process(const struct ledger *ledger, const struct oom_record *record) {
    const struct process *process = ledger_process(ledger, record->victim);
    if (process && process->verdict.job && process->verdict.kind != VERDICT_UNRELATED &&
        proc_ticks_to_seconds(process->start_ticks) <= record->seconds + 1)
        return ledger_job(ledger, process->verdict.job);
    return NULL;
}

static struct job *victim_of(const struct oom_record *record, const struct layout *layout,
                             struct pass *pass, struct ledger *ledger) {
    struct job *job = oom_job_of_process(ledger, record);
    if (job)
        return job;
    struct job_cgroup_name cgroup = layout_name_cgroup(layout, pass, record->cgroup);
    if (!cgroup.slot[0])
        return NULL;
    job = oom_job_in_slot_at(ledger, cgroup.slot, record->seconds);
    /* A job that ended within this interval may have had a successor that no sample saw. */
    if (job && job->state == JOB_RUNNING)
        return job;
    job = ledger_add_job(ledger, JOB_ENDING);
    if (job) {
        TEXT_COPY(job->subject.who.slot, cgroup.slot);
        job->ending.oom_unplaced = true;
    }
    return job;
}

/* The log's clock drifts from the uptime, by seconds in a month. A record that is new in this
 * sample was written since the previous one, and that bounds the drift. */
static double place_in_time(struct oom_watch *watch, double logged, double now) {
    double placed = fmin(fmax(logged + watch->clock_drift, watch->read_at), now + 0.5);
    watch->clock_drift = placed - logged;
    return placed;
}

void oom_watch_open(struct oom_watch *watch, const struct pass *pass) {
    watch->log = oom_log_open(FORMAT("%s/dev/kmsg", pass->host->root));
    watch->tried = true;
    if (watch->log < 0 || watch->sequence)
        return;
    for (struct oom_record old; oom_log_next(watch->log, &watch->sequence, &old);) {
    }
    watch->read_at = pass->now;
}

bool oom_watch_next(struct oom_watch *watch, const struct pass *pass, struct oom_record *out) {
    if (watch->log < 0 || !oom_log_next(watch->log, &watch->sequence, out))
        return false;
    out->seconds = place_in_time(watch, out->seconds, pass->uptime());
    return true;
}

static void open_log(struct oom_watch *watch, const struct pass *pass) {
    oom_watch_open(watch, pass);
    if (watch->log < 0 && pass->host->cgroups.found)
        log_line(LOG_NOTICE,
                 "cannot read /dev/kmsg (%s), so an OOM kill is missed if its cgroup goes "
                 "first: run as root, with CAP_SYSLOG",
                 strerror(-watch->log));
}

void oom_read_log(struct oom_watch *watch, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger) {
    if (!watch->tried && !pass->patient) /* Only the daemon counts OOM kills. */
        open_log(watch, pass);
    if (!layout->execute.count) /* A cgroup's name cannot be turned into a slot's until an execute
                                   directory is known. */
        return;
    struct oom_record record;
    while (oom_watch_next(watch, pass, &record)) {
        struct job *job =
            record.kind == OOM_GROUP ? NULL : victim_of(&record, layout, pass, ledger);
        if (!job || job->state == JOB_SUSPECT || job->state == JOB_ENDED)
            continue;
        /* A limit above the job's cgroup, or inside it, says nothing of what the job needs. */
        bool own =
            text_equal(layout_name_cgroup(layout, pass, record.limited).path, record.limited);
        double limit = own && record.limited[0] ? record.limit_bytes : NAN;
        if (job->ending.oom_unplaced) {
            job->ending.oom_at = record.seconds;
            job->peak.limit_bytes = limit;
        } else {
            ledger_note_oom_kill(ledger, job);
            peak_note_limit(job, limit);
        }
    }
    watch->read_at = pass->now;
}
