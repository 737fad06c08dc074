#include "sample/last_peaks.h"

#include "account/peak.h"
#include "condor/names.h"
#include "sample/endings.h"

#include <libgen.h>

/* The margin of any advice covers a smaller rise. */
static const double NOTABLE_RISE = 1.05;

void last_peaks_open(struct last_peaks *last, const struct pass *pass) {
    const struct cgroup_tree *tree = &pass->host->cgroups;
    if (tree->found && !tree->v1 && !(last->watcher = emptying_start(tree, pass->uptime)))
        log_line(LOG_WARNING, "cannot watch jobs' cgroups, so their last moments go unmeasured: %s",
                 strerror(errno));
}

void last_peaks_close(struct last_peaks *last) {
    emptying_stop(&last->watcher);
    VEC_FREE(&last->waiting);
}

void last_peaks_watch(struct last_peaks *last, const cgroup_bases *bases,
                      const struct ledger *ledger) {
    VEC_EACH (base, bases)
        emptying_watch(last->watcher, base->path);
    const struct job *contained =
        VEC_FIND(job, &ledger->jobs, cgroup_of_container(job->cgroup.path));
    char path[CGROUP_SIZE];
    if (contained && TEXT_COPY(path, contained->cgroup.path))
        emptying_watch(last->watcher, dirname(path));
}

static bool awaits_journal(const struct job *job) {
    return job->ending.concluded && !job->ending.journaled;
}

/* The history drops the fraction of a second in which the job ended, and the slot's next job can
 * end in that second too. So a job that has had a reading gets no other from then, unless the
 * cgroup is older than that second: a job that checkpoints has a new one for each start. */
static bool ran_until(const struct job *job, const struct last_reading *reading) {
    double at = reading->at, ended = job->ending.history_at;
    if (job->state == JOB_RUNNING)
        return job->identity.started_at <= at;
    return awaits_journal(job) && job->identity.started_at <= at && isfinite(ended) &&
           at < ended + (!job->peak.read_last || reading->since < ended);
}

/* Of the jobs that may have run in the slot then, it is the first to end. */
static struct job *job_in_slot(const struct last_reading *reading, const char *slot,
                               const struct ledger *ledger) {
    struct job *first = NULL;
    VEC_EACH (job, &ledger->jobs)
        if (text_equal(job->subject.who.slot, slot) && ran_until(job, reading) &&
            (!job->cgroup.path[0] || text_equal(job->cgroup.path, reading->path)) &&
            (!first || job->ending.history_at < first->ending.history_at))
            first = job;
    return first;
}

static void take(struct job *job, const struct last_reading *reading, struct ledger *ledger) {
    peak_take_reading(job, &reading->memory, reading->at);
    job->peak.read_last = ledger->changed = true;
    if (job->peak.at_limit)
        ledger_note_oom_kill(ledger, job);
}

/* Returns whether the reading has been dealt with. */
static bool give(const struct last_reading *reading, const struct layout *layout, struct pass *pass,
                 struct ledger *ledger) {
    /* The cgroup above a slot's sessions outlives its jobs, so its peak may be an earlier job's. */
    if (cgroup_is_above_sessions(reading->path))
        return true;
    struct job *job = NULL;
    VEC_EACH (each, &ledger->jobs)
        job = each->peak.inode == reading->memory.inode && each->state != JOB_SUSPECT ? each : job;
    /* A job that was listed as running may have ended since, and this may be its successor's. */
    if (!job && (reading->at >= pass->now || !ledger->processes_known))
        return false;
    if (!job) {
        struct job_cgroup_name name = layout_name_cgroup(layout, pass, reading->path);
        job = name.slot[0] ? job_in_slot(reading, name.slot, ledger) : NULL;
    }
    if (!job || job->ending.journaled)
        return job;
    take(job, reading, ledger);
    return true;
}

/* With no last reading, nothing but its limit bounds what a job did after the last sample. One with
 * no limit that only one sample met is taken to need what it was given. */
static double bound_of_end(const struct last_peaks *last, const struct job *job) {
    if (job->peak.inode && !isnan(job->peak.limit_bytes))
        return job->peak.limit_bytes;
    bool barely_seen = job->peak.sightings && job->peak.sightings < ENOUGH_SIGHTINGS;
    return (last->limited && job->ending.how[0]) || barely_seen ? job->sizes.allocated_bytes : NAN;
}

void last_peaks_take(struct last_peaks *last, const struct layout *layout, struct pass *pass,
                     struct ledger *ledger) {
    emptying_take(last->watcher, &last->waiting);
    VEC_KEEP(reading, &last->waiting,
             !give(reading, layout, pass, ledger) &&
                 pass->now - reading->at < BUSY_STARTD_SECONDS + pass->elapsed);
    if (!last->waiting.count)
        VEC_FREE(&last->waiting);
    VEC_EACH (job, &ledger->jobs) {
        if (!awaits_journal(job))
            continue;
        if (job->peak.inode)
            last->limited = !isnan(job->peak.limit_bytes);
        if (!job->peak.read_last)
            peak_raise(job, (struct bounds){NAN, bound_of_end(last, job)});
    }
}

bool last_peaks_take_early(struct last_peaks *last, struct ledger *ledger) {
    emptying_take(last->watcher, &last->waiting);
    bool notable = false;
    VEC_EACH (reading, &last->waiting) {
        struct job *job =
            VEC_FIND(each, &ledger->jobs,
                     each->state == JOB_RUNNING && each->peak.inode == reading->memory.inode);
        /* A reading with a new OOM kill is left for the next sample, which can tell whether the
         * kill ended the job. */
        if (!job || (reading->memory.limit_ooms > 0 && !job->ending.oom_killed))
            continue;
        double peak = fmax(job->subject.value[SLOT_PEAK], 0);
        double upper = fmax(job->peak.upper_bytes, peak);
        take(job, reading, ledger);
        notable |= job->subject.value[SLOT_PEAK] > NOTABLE_RISE * peak ||
                   job->peak.upper_bytes > NOTABLE_RISE * upper;
        reading->path[0] = '\0';
    }
    VEC_KEEP(reading, &last->waiting, reading->path[0]);
    return notable;
}

const struct last_reading *last_peaks_find_killed(struct last_peaks *last, const char *path,
                                                  double since) {
    emptying_take(last->watcher, &last->waiting);
    return VEC_FIND(reading, &last->waiting,
                    reading->at >= since && reading->memory.oom_kills > 0 &&
                        text_equal(reading->path, path));
}
