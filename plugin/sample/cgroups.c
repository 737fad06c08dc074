#include "sample/cgroups.h"

#include "account/peak.h"
#include "sample/scan.h"

enum { MAX_BASES = 16 };

/* Some versions move a job into its cgroup only after it has started. */
static const double SEEKING_SECONDS = 30;

/* An empty cgroup keeps a few pages. */
static const double LEAST_DESERTED_BYTES = MIB;

struct search {
    cgroup_bases *bases;
    const struct layout *layout;
    pid_t startd;
    struct pass *pass;
    struct ledger *ledger;
};

static bool read_cgroup_of(const struct host *host, pid_t pid, char path[CGROUP_SIZE]) {
    AUTO_CLOSE int handle = pid ? proc_open(host->proc, pid) : -1;
    return handle >= 0 && !proc_read_cgroup(handle, host->cgroups.v1, path, CGROUP_SIZE);
}

static void add_base(cgroup_bases *bases, const char *start, size_t length, const char *end) {
    struct cgroup_base base;
    if (TEXT_FORMAT(base.path, "%.*s%s", (int)length, start, end) && bases->count < MAX_BASES &&
        !VEC_FIND(known, bases, text_equal(known->path, base.path)))
        VEC_ADD(bases, base);
}

static size_t parent_length(const char *path) {
    return (size_t)(strrchr(path, '/') - path);
}

/* A job's cgroup is the one that its processes are in. */
static void adopt(const struct search *search, struct job *job, const struct process *process) {
    const struct host *host = search->pass->host;
    struct identity *who = &job->subject.who;
    AUTO_CLOSE int handle = scan_open(host->proc, process);
    struct job_cgroup_name name = layout_read_cgroup(search->layout, search->pass, handle);
    if (!name.path[0] || name.of_session ||
        (name.slot[0] && who->slot[0] && !text_equal(name.slot, who->slot)))
        return;
    /* A container that holds HTCondor itself is not the job's. */
    char htcondors[CGROUP_SIZE];
    pid_t daemon = job->state == JOB_RUNNING ? who->starter : search->startd;
    if (read_cgroup_of(host, daemon, htcondors) ? !!path_below(htcondors, name.path)
                                                : !name.slot[0])
        return;
    TEXT_COPY(job->cgroup.path, name.path);
    if (name.slot[0]) {
        TEXT_COPY(who->slot, name.slot);
        add_base(search->bases, name.path, parent_length(name.path), "");
    }
    search->ledger->changed = true;
}

static void seek(const struct search *search, struct job *job) {
    int tries = search->pass->now - fmax(job->identity.started_at, job->identity.joined_at) <
                        SEEKING_SECONDS
                    ? 4
                    : 0;
    VEC_EACH (process, &search->ledger->processes) {
        if (job->cgroup.path[0] || !tries)
            break;
        if (process->verdict.job == job->serial && process_is_billed(process) &&
            !process->defunct) {
            adopt(search, job, process);
            tries--;
        }
    }
}

/* The slot's next job can start after /proc was listed, in a cgroup of the same name. Its memory
 * must not be billed to the job that has just ended. */
static void forget_successors_memory(const struct ledger *ledger, struct job *job) {
    struct job_cgroup *cgroup = &job->cgroup;
    const struct job *next = job_is_over(job) ? ledger_slot(ledger, job->subject.who.slot) : NULL;
    if (next && next->identity.started_at < cgroup->read_at)
        cgroup->own_shmem_bytes = fmin(cgroup->own_shmem_bytes, cgroup->own_shmem_before);
}

static bool has_ended(int proc, const struct job *job) {
    const struct identity *who = &job->subject.who;
    return job->state != JOB_RUNNING || !proc_is_alive(proc, who->starter, who->starter_ticks);
}

void cgroups_read_job(struct pass *pass, struct ledger *ledger, struct job *job) {
    struct job_cgroup *cgroup = &job->cgroup;
    struct cgroup_memory memory;
    int proc = pass->host->proc;
    forget_successors_memory(ledger, job);
    int error = cgroup_read(&pass->host->cgroups, cgroup->path, &memory);
    cgroup->readable = !error;
    pass_ran_short(pass, error);
    bool replaced = !error && cgroup->memory.inode && cgroup->memory.inode != memory.inode;
    if (error == -ENOENT || (replaced && has_ended(proc, job)))
        *cgroup = (struct job_cgroup){.memory.oom_kills = NAN};
    if (!cgroup->readable)
        return;
    /* The first reading is the baseline, since a reused cgroup has earlier jobs' kills in it. */
    if (job->state == JOB_RUNNING && memory.oom_kills > cgroup->memory.oom_kills)
        ledger_note_oom_kill(ledger, job);
    /* A peak is never taken back, so the job must still be there after the reading. */
    bool higher = cgroup_held_bytes(&memory) > job->subject.value[SLOT_PEAK] ||
                  memory.peak_bytes > job->peak.mark.highest;
    if (job->state == JOB_RUNNING && higher && has_ended(proc, job)) {
        cgroup->readable = false;
        return;
    }
    /* For a job that is older than slotmem, memory.peak may come from page cache that has since
     * gone, so it cannot be taken for a spike. */
    if (pass->number == 1 && job->peak.inode != memory.inode) {
        peak_raise(job, (struct bounds){NAN, fmin(memory.peak_bytes, memory.limit_bytes)});
        peak_begin_at(job, &memory, pass->now);
    }
    cgroup->memory = memory;
    cgroup->read_at = pass->uptime();
    cgroup->own_shmem_before = cgroup->own_shmem_bytes;
    cgroup->own_shmem_bytes = fmin(cgroup->own_shmem_bytes, memory.shmem_bytes);
}

/* A slot's cgroup with memory and no process is what an ended job has left. One with processes may
 * be that of a running job whose starter was not recognised. */
static void consider_deserted(const struct search *search, const char *path) {
    const struct cgroup_tree *tree = &search->pass->host->cgroups;
    if (VEC_FIND(job, &search->ledger->jobs, text_equal(job->cgroup.path, path)))
        return;
    struct job_cgroup_name name = layout_name_cgroup(search->layout, search->pass, path);
    struct cgroup_memory memory;
    if (!name.slot[0] || !text_equal(name.path, path) || ledger_slot(search->ledger, name.slot) ||
        cgroup_read(tree, path, &memory) ||
        memory.anon_bytes + memory.shmem_bytes < LEAST_DESERTED_BYTES ||
        !cgroup_is_empty(tree, path))
        return;
    struct job *job = ledger_add_job(search->ledger, JOB_ENDING);
    if (!job)
        return;
    TEXT_COPY(job->subject.who.slot, name.slot);
    TEXT_COPY(job->cgroup.path, path);
    job->identity.user = memory.owner ? memory.owner : UNKNOWN_UID;
}

static void find_deserted(const struct search *search) {
    const struct host *host = search->pass->host;
    char path[CGROUP_SIZE];
    add_base(search->bases, "", 0, "/htcondor");
    if (read_cgroup_of(host, search->startd, path)) {
        add_base(search->bases, path, parent_length(path), "/htcondor");
        add_base(search->bases, path, path[1] ? strlen(path) : 0, "/htcondor");
    }
    VEC_EACH (base, search->bases) {
        AUTO_CLOSE int cgroup = cgroup_open(&host->cgroups, base->path);
        AUTO_CLOSEDIR DIR *dir = cgroup < 0 ? NULL : file_open_dir(cgroup, ".");
        if (!dir)
            pass_ran_short(search->pass, cgroup < 0 ? cgroup : -errno);
        for (struct dirent *found; dir && (found = readdir(dir));)
            if (found->d_type == DT_DIR && TEXT_FORMAT(path, "%s/%s", base->path, found->d_name))
                consider_deserted(search, path);
    }
}

void cgroups_update(cgroup_bases *bases, const struct layout *layout, pid_t startd,
                    struct pass *pass, struct ledger *ledger) {
    if (!pass->host->cgroups.found || !layout->execute.count)
        return;
    /* The first sample has yet to choose the startd, and jobs may end before the second. */
    const struct process *daemon =
        startd ? NULL : VEC_FIND(process, &ledger->processes, process->role == ROLE_STARTD);
    struct search search = {bases, layout, daemon ? daemon->pid : startd, pass, ledger};
    VEC_EACH (job, &ledger->jobs)
        if (pass->number == 1 && strchr(job->cgroup.path, '@'))
            add_base(bases, job->cgroup.path, parent_length(job->cgroup.path), "");
    VEC_EACH (job, &ledger->jobs)
        if (job->subject.who.starter)
            seek(&search, job);
    if (ledger->processes_known)
        find_deserted(&search);
    VEC_EACH (job, &ledger->jobs)
        if (job->cgroup.path[0])
            cgroups_read_job(pass, ledger, job);
}
