/* Which cgroup is whose: a job's is where its processes are, and names find the deserted ones. */
#include "base/file.h"
#include "base/text.h"
#include "sample/steps.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { MAX_BASES = 16 };

/* Some versions move a job into its cgroup only after it has started. */
static const double SEEKING_SECONDS = 30;

/* An empty cgroup keeps a few pages. */
static const double LEAST_DESERTED_BYTES = MIB;

size_t cgroups_match_slot(const struct sampler *sampler, const char *path, char slot[SLOT_SIZE]) {
    size_t length = 0;
    size_t longest_dir = 0;
    VEC_EACH (dir, &sampler->execute) {
        size_t found = strlen(dir->path) > longest_dir ? cgroup_of_slot(path, dir->path, slot) : 0;
        if (found) {
            length = found;
            longest_dir = strlen(dir->path);
        }
    }
    return length;
}

bool cgroups_of_process(struct sampler *sampler, int handle, char path[CGROUP_SIZE],
                        char slot[SLOT_SIZE]) {
    slot[0] = '\0';
    int error = sampler->host.cgroups.found
                    ? proc_read_cgroup(handle, sampler->host.cgroups.v1, path, CGROUP_SIZE)
                    : -ENOENT;
    if (sampler_ran_short(sampler, error) || error)
        return false;
    size_t length = cgroups_match_slot(sampler, path, slot);
    if (!length)
        length = cgroup_of_container(path);
    path[length] = '\0';
    return length && cgroup_made_by_root(&sampler->host.cgroups, path);
}

static bool read_cgroup_of(const struct sampler *sampler, pid_t pid, char path[CGROUP_SIZE]) {
    AUTO_CLOSE int handle = pid ? proc_open(sampler->host.proc, pid) : -1;
    return handle >= 0 && !proc_read_cgroup(handle, sampler->host.cgroups.v1, path, CGROUP_SIZE);
}

static void add_base(struct sampler *sampler, const char *start, size_t length, const char *end) {
    struct cgroup_base base;
    if (!TEXT_FORMAT(base.path, "%.*s%s", (int)length, start, end))
        return;
    VEC_EACH (known, &sampler->cgroup_bases)
        if (text_equal(known->path, base.path))
            return;
    struct cgroup_base *added =
        sampler->cgroup_bases.count < MAX_BASES ? VEC_PUSH(&sampler->cgroup_bases) : NULL;
    if (added)
        *added = base;
}

static size_t parent_length(const char *path) {
    return (size_t)(strrchr(path, '/') - path);
}

static void adopt(struct sampler *sampler, struct job *job, const struct process *process) {
    AUTO_CLOSE int handle = scan_open(sampler->host.proc, process);
    char path[CGROUP_SIZE];
    char slot[SLOT_SIZE];
    char htcondors[CGROUP_SIZE];
    struct identity *who = &job->subject.who;
    if (handle < 0 || !cgroups_of_process(sampler, handle, path, slot) ||
        (slot[0] && who->slot[0] && !text_equal(slot, who->slot)))
        return;
    /* A container that holds HTCondor itself is not the job's. */
    pid_t daemon = job->state == JOB_RUNNING ? who->starter : sampler->startd.pid;
    if (read_cgroup_of(sampler, daemon, htcondors) ? !!path_below(htcondors, path) : !slot[0])
        return;
    TEXT_COPY(job->cgroup.path, path);
    if (slot[0]) {
        TEXT_COPY(who->slot, slot);
        add_base(sampler, path, parent_length(path), "");
    }
    sampler->ledger.changed = true;
}

static void seek(struct sampler *sampler, struct job *job) {
    bool young = sampler->ledger.now - fmax(job->started_at, job->launched_at) < SEEKING_SECONDS;
    if (job->state == JOB_SUSPECT || !(job->wants_cgroup || (young && job->state == JOB_RUNNING)))
        return;
    job->wants_cgroup = sampler->shortage;
    int tries = 4;
    VEC_EACH (process, &sampler->ledger.processes) {
        if (job->cgroup.path[0] || !tries)
            break;
        if (process->job == job->serial && process_is_billed(process) && !process->defunct) {
            adopt(sampler, job, process);
            tries--;
        }
    }
}

/* The slot's next job may have begun behind the listing's back, and been read as this one. */
static void forget_successors_memory(const struct ledger *ledger, struct job *job) {
    struct job_cgroup *cgroup = &job->cgroup;
    const struct job *next = job_is_over(job) ? ledger_slot(ledger, job->subject.who.slot) : NULL;
    if (next && next->started_at < cgroup->read_at)
        cgroup->own_shmem_bytes = fmin(cgroup->own_shmem_bytes, cgroup->own_shmem_before);
}

static bool has_ended(const struct sampler *sampler, const struct job *job) {
    const struct identity *who = &job->subject.who;
    return job->state != JOB_RUNNING ||
           !proc_is_alive(sampler->host.proc, who->starter, who->starter_ticks);
}

static void read_job(struct sampler *sampler, struct job *job) {
    struct job_cgroup *cgroup = &job->cgroup;
    struct cgroup_memory memory;
    forget_successors_memory(&sampler->ledger, job);
    int error = cgroup_read(&sampler->host.cgroups, cgroup->path, &memory);
    cgroup->readable = !error;
    sampler_ran_short(sampler, error);
    bool replaced = !error && cgroup->inode && cgroup->inode != memory.inode;
    if (error == -ENOENT || (replaced && has_ended(sampler, job)))
        *cgroup = (struct job_cgroup){.oom_kills = NAN};
    if (!cgroup->readable)
        return;
    /* The first reading is the baseline: a reused cgroup has earlier jobs' kills in it. */
    if (job->state == JOB_RUNNING && memory.oom_kills > cgroup->oom_kills)
        oom_note(sampler, job);
    /* A peak is for ever, so it takes a job that is still there after the reading. */
    if (job->state == JOB_RUNNING &&
        memory.anon_bytes + memory.shmem_bytes > job->subject.value[SLOT_PEAK] &&
        has_ended(sampler, job)) {
        cgroup->readable = false;
        return;
    }
    cgroup->read_at = sampler_clock(sampler);
    cgroup->own_shmem_before = cgroup->own_shmem_bytes;
    cgroup->inode = memory.inode;
    cgroup->anon_bytes = memory.anon_bytes;
    cgroup->shmem_bytes = memory.shmem_bytes;
    cgroup->cache_bytes = memory.cache_bytes;
    cgroup->swap_bytes = memory.swap_bytes;
    cgroup->limit_bytes = memory.limit_bytes;
    cgroup->stall_ratio = memory.stall_ratio;
    cgroup->oom_kills = memory.oom_kills;
    cgroup->own_shmem_bytes = fmin(cgroup->own_shmem_bytes, memory.shmem_bytes);
}

static void consider_deserted(struct sampler *sampler, const char *path) {
    char slot[SLOT_SIZE];
    struct cgroup_memory memory;
    if (cgroups_match_slot(sampler, path, slot) != strlen(path) ||
        ledger_slot(&sampler->ledger, slot))
        return;
    VEC_EACH (job, &sampler->ledger.jobs)
        if (text_equal(job->cgroup.path, path))
            return;
    if (cgroup_read(&sampler->host.cgroups, path, &memory) ||
        memory.anon_bytes + memory.shmem_bytes < LEAST_DESERTED_BYTES)
        return;
    struct job *job = ledger_add_job(&sampler->ledger, JOB_ENDING);
    if (!job)
        return;
    TEXT_COPY(job->subject.who.slot, slot);
    TEXT_COPY(job->cgroup.path, path);
    job->uid = memory.owner ? memory.owner : UNKNOWN_UID;
}

static void find_deserted(struct sampler *sampler) {
    char path[CGROUP_SIZE];
    add_base(sampler, "", 0, "/htcondor");
    if (read_cgroup_of(sampler, sampler->startd.pid, path)) {
        add_base(sampler, path, parent_length(path), "/htcondor");
        add_base(sampler, path, path[1] ? strlen(path) : 0, "/htcondor");
    }
    VEC_EACH (base, &sampler->cgroup_bases) {
        AUTO_CLOSE int cgroup = cgroup_open(&sampler->host.cgroups, base->path);
        AUTO_CLOSEDIR DIR *dir = cgroup < 0 ? NULL : file_open_dir(cgroup, ".");
        if (!dir)
            sampler_ran_short(sampler, cgroup < 0 ? cgroup : -errno);
        for (struct dirent *found; dir && (found = readdir(dir));)
            if (found->d_type == DT_DIR && TEXT_FORMAT(path, "%s/%s", base->path, found->d_name))
                consider_deserted(sampler, path);
    }
}

void cgroups_update(struct sampler *sampler) {
    if (!sampler->host.cgroups.found || !sampler->execute.count)
        return;
    VEC_EACH (job, &sampler->ledger.jobs)
        if (!job->cgroup.path[0])
            seek(sampler, job);
    if (sampler->ledger.processes_known)
        find_deserted(sampler);
    VEC_EACH (job, &sampler->ledger.jobs)
        if (job->cgroup.path[0])
            read_job(sampler, job);
}
