/* Whose each OOM kill was. */
#include "base/log.h"
#include "base/text.h"
#include "linux/oom_log.h"
#include "sample/steps.h"

#include <math.h>
#include <string.h>

void oom_note(struct sampler *sampler, struct job *job) {
    sampler->ledger.oom_kills += !job->oom_killed;
    sampler->ledger.changed = true;
    if (!job->oom_killed)
        job->oom_at = sampler->ledger.now;
    job->oom_killed = true;
}

struct job *oom_job_in_slot_at(struct ledger *ledger, const char *slot, double when) {
    struct job *latest = NULL;
    VEC_EACH (job, &ledger->jobs)
        if (text_equal(job->subject.who.slot, slot) && job->started_at <= when &&
            (job->state == JOB_RUNNING || job->ended_at >= when) &&
            (!latest || job->started_at > latest->started_at))
            latest = job;
    return latest;
}

static struct job *victim_of(struct sampler *sampler, const struct oom_record *record) {
    struct ledger *ledger = &sampler->ledger;
    const struct process *process = ledger_process(ledger, record->victim);
    struct job *job = process && process_is_billed(process) &&
                              proc_ticks_to_seconds(process->start_ticks) <= record->seconds + 1
                          ? ledger_job(ledger, process->job)
                          : NULL;
    char slot[SLOT_SIZE];
    if (job || !cgroups_match_slot(sampler, record->cgroup, slot))
        return job;
    job = oom_job_in_slot_at(ledger, slot, record->seconds);
    /* A job that ended within this interval may have had a successor that we never saw. */
    if (job && job->state == JOB_RUNNING)
        return job;
    job = ledger_add_job(ledger, JOB_ENDING);
    if (job) {
        TEXT_COPY(job->subject.who.slot, slot);
        job->unplaced_oom = true;
    }
    return job;
}

/* The log's clock drifts from the uptime, by seconds in a month. A record that is new in this
 * sample was written since the previous one, and that bounds the drift. */
static double place_in_time(struct sampler *sampler, double logged) {
    double now = sampler_clock(sampler);
    double earliest = sampler->oom_log_read_at;
    double placed = fmin(fmax(logged + sampler->oom_log_drift, earliest), now + 0.5);
    sampler->oom_log_drift = placed - logged;
    return placed;
}

static void skip_the_past(struct sampler *sampler) {
    struct oom_record record;
    while (oom_log_next(sampler->oom_log, &sampler->oom_sequence, &record)) {
    }
    sampler->oom_log_read_at = sampler->ledger.now;
}

void oom_read_log(struct sampler *sampler) {
    if (sampler->oom_log < 0 && sampler->live && !sampler->options.patient &&
        !sampler->said.oom_log) {
        sampler->oom_log = oom_log_open("/dev/kmsg");
        if (sampler->oom_log >= 0 && !sampler->oom_sequence)
            skip_the_past(sampler);
        if (sampler->oom_log < 0 && sampler->host.cgroups.found)
            log_line(LOG_NOTICE,
                     "cannot read /dev/kmsg (%s), so an OOM kill is missed if its cgroup goes "
                     "first: run as root, with CAP_SYSLOG",
                     strerror(-sampler->oom_log));
        sampler->said.oom_log = true;
    }
    /* After a restart the log is read on from where it was, once the cgroups' names are known. */
    struct oom_record record;
    while (sampler->oom_log >= 0 && sampler->execute.count &&
           oom_log_next(sampler->oom_log, &sampler->oom_sequence, &record)) {
        record.seconds = place_in_time(sampler, record.seconds);
        struct job *job = victim_of(sampler, &record);
        if (!job || job->state == JOB_SUSPECT || job->state == JOB_ENDED)
            continue;
        if (job->unplaced_oom)
            job->oom_at = record.seconds;
        else
            oom_note(sampler, job);
    }
    if (sampler->execute.count)
        sampler->oom_log_read_at = sampler->ledger.now;
}
