#include "sample/oom_kills.h"

#include "account/peak.h"
#include "linux/proc.h"

/* The access point waits a few seconds to hear whose fault a kill was. A kill by the node is listed
 * for longer, since the daemon there may be restarting, and would otherwise resize the job. */
static const double JOB_ENTRY_SECONDS = 60, NODE_ENTRY_SECONDS = 3600;

/* Processes of one slot that are killed this close together are killed in one go. */
static const double ONE_GO_SECONDS = 1;

/* Each published change costs the startd a walk over all slots, so those are batched too. */
static const double REST_SECONDS = 0.1;

/* The log's clock drifts, so a kill's time is only as sure as the previous read is recent. */
static const double LONGEST_WAIT_SECONDS = 1;

struct victim {
    struct job_cgroup_name cgroup; /* The slot is set for a container too, if the job is known. */
    const struct job *job;         /* NULL if no sample has met it. */
    bool read;
    struct cgroup_memory memory;
};

static struct victim find_victim(const struct oom_record *record, const struct oom_sources *from) {
    struct victim victim = {layout_name_cgroup(from->layout, from->pass, record->cgroup),
                            .job = oom_job_of_process(from->ledger, record)};
    struct job_cgroup_name *cgroup = &victim.cgroup;
    /* The process id may have been reused since the latest sample. */
    if (victim.job && cgroup->slot[0] && !text_equal(cgroup->slot, victim.job->subject.who.slot))
        victim.job = NULL;
    if (!victim.job && cgroup->path[0] && !cgroup->slot[0])
        victim.job =
            VEC_FIND(job, &from->ledger->jobs,
                     job->state == JOB_RUNNING && text_equal(job->cgroup.path, cgroup->path));
    /* What an ended job has left is in no slot, and its slot's name may be another job's by now. */
    if (victim.job && (victim.job->state == JOB_ENDED || victim.job->state == JOB_SUSPECT))
        return (struct victim){0};
    if (victim.job && !cgroup->slot[0])
        TEXT_COPY(cgroup->slot, victim.job->subject.who.slot);
    if (victim.job && !cgroup->path[0])
        TEXT_COPY(cgroup->path, victim.job->cgroup.path);
    return victim;
}

/* A cgroup of that name that has had no kill is the slot's next job's. */
static bool read_cgroup(struct victim *victim, double at, const struct oom_sources *from) {
    const char *path = victim->cgroup.path;
    if (!path[0] || victim->cgroup.of_session)
        return false;
    if (!cgroup_read(&from->pass->host->cgroups, path, &victim->memory) &&
        victim->memory.oom_kills > 0)
        return true;
    const struct last_reading *last =
        last_peaks_find_killed(from->last_peaks, path, at - LONGEST_WAIT_SECONDS);
    if (last)
        victim->memory = last->memory;
    return last;
}

/* The victim may be a new process of a known job, or the slot may have a new job since the latest
 * sample. The known job is the victim's if it has the same cgroup, or still has the slot. */
static const struct job *job_in_slot(const struct victim *victim, double at,
                                     const struct oom_sources *from) {
    const struct job *job = oom_job_in_slot_at(from->ledger, victim->cgroup.slot, at);
    if (!job)
        return NULL;
    const struct identity *who = &job->subject.who;
    bool same_cgroup = victim->read && job->peak.inode == victim->memory.inode;
    return same_cgroup || proc_is_alive(from->pass->host->proc, who->starter, who->starter_ticks)
               ? job
               : NULL;
}

static bool limit_was_above(const struct oom_record *record, const struct victim *victim,
                            const struct oom_sources *from) {
    if (record->whole_node)
        return true;
    /* In a burst of kills the kernel stops saying whose limit it was, but still counts it there. */
    if (!record->limited[0])
        return victim->read && victim->memory.ooms == 0;
    if (layout_name_cgroup(from->layout, from->pass, record->limited).path[0])
        return false;
    return victim->cgroup.path[0]
               ? path_below(victim->cgroup.path, record->limited) != NULL
               : cgroup_made_by_root(&from->pass->host->cgroups, record->limited) > 0;
}

/* Also sets the kill's peak. */
static bool was_past_allocation(const struct oom_kills *kills, const struct victim *victim,
                                struct oom_kill *kill, const struct oom_sources *from) {
    struct job job = {.sizes.allocated_bytes = NAN, .peak = {NAN, .limit_bytes = NAN}};
    values_forget(job.subject.value);
    if (victim->job) {
        job = *victim->job;
        startd_query_preview(from->startd, &job);
    }
    double most = job.subject.value[SLOT_PEAK];
    double allocated = job.sizes.allocated_bytes;
    if (victim->read) {
        const struct cgroup_memory *memory = &victim->memory;
        peak_take_reading(&job, memory, kill->at);
        most = job.subject.value[SLOT_PEAK];
        /* The kernel lets a job that it has killed pass its limit, to let it exit. */
        double held = fmin(cgroup_held_bytes(memory), memory->limit_bytes);
        most = fmax(most, held + fmin(job.peak.uncharged_bytes, 0) + fmax(memory->swap_bytes, 0));
        if (isnan(allocated) && kills->limit_before_loan)
            allocated = kills->limit_before_loan(memory->inode);
    }
    kill->peak_bytes = most <= allocated ? 0 : fmax(most, 0);
    return most > allocated || job.subject.value[SLOT_EXCEEDED] > 0;
}

static void add(struct oom_kills *kills, struct oom_kill kill) {
    if (kills->list.count >= MAX_OOM_KILLS) {
        const struct oom_kill *dropped = VEC_FIND(each, &kills->list, !each->by_node);
        if (!dropped && !kill.by_node)
            return;
        dropped = dropped ? dropped : kills->list.at;
        VEC_KEEP(each, &kills->list, each != dropped);
    }
    kills->unpublished |= VEC_ADD(&kills->list, kill) != NULL;
}

/* `announced` says that the kernel chose this victim, and did not just take it with its group. */
static void take_kill(struct oom_kills *kills, const struct oom_record *record, bool announced,
                      const struct oom_sources *from) {
    struct victim victim = find_victim(record, from);
    if (!victim.cgroup.slot[0])
        return;
    double at = record->seconds;
    struct oom_kill *previous = NULL;
    VEC_EACH (each, &kills->list)
        if (at - each->last_at < ONE_GO_SECONDS && text_equal(each->slot, victim.cgroup.slot))
            previous = each;
    if (previous && !announced) {
        previous->last_at = at;
        return;
    }
    victim.read = read_cgroup(&victim, at, from);
    if (!victim.job)
        victim.job = job_in_slot(&victim, at, from);
    struct oom_kill kill = {.at = at, .wall = floor(pass_wall_at(from->pass, at)), .last_at = at};
    TEXT_COPY(kill.slot, victim.cgroup.slot);
    kill.by_node =
        !was_past_allocation(kills, &victim, &kill, from) && limit_was_above(record, &victim, from);
    if (previous && previous->by_node == kill.by_node)
        return;
    add(kills, kill);
    from->ledger->changed |= kill.by_node;
}

/* A kill is up to three lines, which need not come in one read: a summary, the victim, and its
 * group. The summary is passed by, as the cgroup counts the kill only after it. */
static void take_line(struct oom_kills *kills, const struct oom_record *line,
                      const struct oom_sources *from) {
    struct oom_record *latest = &kills->latest;
    bool announced =
        line->kind == OOM_VICTIM && latest->kind == OOM_SUMMARY && latest->victim == line->victim;
    if (line->kind == OOM_GROUP) {
        if (latest->kind != OOM_VICTIM || !latest->victim)
            return;
        TEXT_COPY(latest->cgroup, line->cgroup);
    } else if (announced) {
        latest->whole_node = line->whole_node;
    } else {
        *latest = *line;
    }
    latest->kind = line->kind;
    latest->seconds = line->seconds;
    if (line->kind != OOM_SUMMARY)
        take_kill(kills, latest, announced, from);
}

void oom_kills_update(struct oom_kills *kills, const struct oom_sources *sources) {
    struct oom_watch *watch = &kills->watch;
    struct pass *pass = sources->pass;
    double now = pass->uptime();
    if (!watch->tried && !pass->patient && pass->host->cgroups.found)
        oom_watch_open(watch, pass);
    /* A log with no record at all is not the kernel's, as in a container that masks it. */
    bool has_log = watch->log >= 0 && watch->sequence;
    kills->reading = has_log && sources->layout->execute.count;
    /* The second sample learns the execute directory, and then lists any kill since the first. An
     * access point waits that long for an empty list, but takes no list for a job's own fault. */
    bool known = kills->reading || (has_log && pass->number == 1);
    kills->unpublished |= known != kills->known;
    kills->known = known;
    if (!kills->reading)
        return;
    for (struct oom_record line; oom_watch_next(watch, pass, &line);) {
        line.seconds = fmin(line.seconds, pass->uptime());
        take_line(kills, &line, sources);
    }
    watch->read_at = now;
    kills->rest_until = pass->uptime() + REST_SECONDS;
    size_t count = kills->list.count;
    VEC_KEEP(kill, &kills->list,
             now - kill->at < (kill->by_node ? NODE_ENTRY_SECONDS : JOB_ENTRY_SECONDS));
    kills->unpublished |= count != kills->list.count;
}

double oom_kills_wait(const struct oom_kills *kills, double now, int *descriptor) {
    bool resting = now < kills->rest_until;
    *descriptor = kills->reading && !resting ? kills->watch.log : -1;
    if (!kills->reading)
        return INFINITY;
    return resting ? kills->rest_until - now
                   : fmax(kills->watch.read_at + LONGEST_WAIT_SECONDS - now, 0);
}

void oom_kills_close(struct oom_kills *kills) {
    file_close(&kills->watch.log);
    VEC_FREE(&kills->list);
}
