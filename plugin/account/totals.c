#include "account/totals.h"

#include "account/peak.h"
#include "account/session.h"
#include "account/swap.h"

void totals_gather(struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs)
        job->totals.holds = (struct holdings){0};
    VEC_EACH (process, &ledger->processes) {
        struct job *job =
            process_is_billed(process) ? ledger_job(ledger, process->verdict.job) : NULL;
        if (!job)
            continue;
        struct holdings *holds = &job->totals.holds;
        pages_add(&holds->own, process->pss.own);
        if (process->escaped)
            pages_add(&holds->escaped, process->pss.own);
        holds->escapes += process->escaped;
        int64_t anon = process->pss.mapped.anon;
        holds->mapped_anon += anon;
        int64_t shmem = process->pss.mapped.shmem;
        holds->mapped_shmem += shmem;
        holds->largest_shmem = shmem > holds->largest_shmem ? shmem : holds->largest_shmem;
        holds->table_bytes += process->table_bytes;
        holds->rss_bytes += anon + process->other_bytes;
        holds->mapped_all += pages_in_ram(process->pss.mapped);
        holds->largest_anon = anon > holds->largest_anon ? anon : holds->largest_anon;
        holds->stuck += process->stuck;
        holds->exiting += process->exiting && !process->defunct;
        int64_t unbilled = process->stuck ? 0 : pss_unbilled(&process->pss);
        bool unread = process->pss.basis == PSS_UNREAD && !process->stuck;
        holds->unbilled += unbilled;
        holds->unread_unbilled += unread ? unbilled : 0;
        holds->unread += unread;
        holds->live += !process->defunct;
        holds->defunct += process->defunct;
        holds->unreadable += process->unreadable && !process->defunct;
    }
}

void totals_gather_segments(struct ledger *ledger) {
    VEC_EACH (segment, &ledger->segments) {
        struct job *job = ledger_job(ledger, segment->verdict.job);
        if (!job)
            continue;
        struct holdings *holds = &job->totals.holds;
        bool mapped = segment->attached || (segment->just_detached && holds->live);
        *(mapped ? &holds->attached_bytes : &holds->unattached_bytes) += segment->bytes;
        holds->segments++;
    }
}

static bool share_cgroup(const struct job *a, const struct job *b) {
    return a != b && a->cgroup.memory.inode && a->cgroup.memory.inode == b->cgroup.memory.inode;
}

/* A cgroup's figures belong to the latest job to have run in it. */
static bool is_tenant(const struct ledger *ledger, const struct job *job) {
    if (job->state == JOB_RUNNING || !job->cgroup.path[0])
        return job->cgroup.path[0];
    return !ledger_slot(ledger, job->subject.who.slot) &&
           !VEC_FIND(other, &ledger->jobs, share_cgroup(job, other) && other->serial > job->serial);
}

/* Forks that could not be read yet hold at least what the largest of them maps. */
static double anon_by_processes(const struct job *job) {
    const struct holdings *holds = &job->totals.holds;
    if (holds->unreadable || (job->usage.read_overdue && !job->usage.read_once))
        return NAN;
    bool rough = job->usage.read_overdue || holds->stuck;
    return fmax((double)holds->own.anon, rough ? (double)holds->largest_anon : 0);
}

static void measure_by_processes(struct job *job) {
    double *value = job->subject.value;
    const struct holdings *holds = &job->totals.holds;
    double unknown = holds->unreadable ? NAN : 0;
    /* Files in /dev/shm, memfds and attached segments may be the very pages that are mapped. */
    double whole = job->usage.private_shm_bytes + job->usage.memfds.bytes +
                   (holds->live ? holds->attached_bytes : 0);
    double mapped = fmax((double)holds->own.shmem, job->usage.widely_shared_bytes);
    double shared = fmax(mapped, whole) + holds->unattached_bytes;
    value[SLOT_SHARED] = fmax(shared, job->cgroup.own_shmem_bytes) + unknown;
    value[SLOT_KERNEL] = (double)holds->table_bytes + unknown;
    value[SLOT_USED] = anon_by_processes(job) + (double)(holds->own.huge + holds->own.locked) +
                       value[SLOT_SHARED] + value[SLOT_KERNEL];
    value[SLOT_SWAP] = (double)holds->own.swap + unknown;
    value[SLOT_CACHE] = value[SLOT_LIMIT] = value[SLOT_STALL] = NAN;
}

static void measure_by_cgroup(const struct ledger *ledger, struct job *job, double now) {
    double *value = job->subject.value;
    const struct cgroup_memory *memory = &job->cgroup.memory;
    const struct holdings *holds = &job->totals.holds;
    double anon = memory->anon_bytes;
    double shmem = memory->shmem_bytes;
    double swap = isnan(memory->swap_bytes) ? (double)holds->own.swap : memory->swap_bytes;
    double kernel = isnan(memory->kernel_bytes) ? (double)holds->table_bytes : memory->kernel_bytes;
    /* A file's pages are charged to whoever read it first, which for input files is the starter. */
    double locked = fmax(memory->locked_bytes, (double)holds->own.locked);
    VEC_EACH (earlier, &ledger->jobs) {
        if (!share_cgroup(job, earlier) || earlier->state == JOB_RUNNING)
            continue;
        if (job->peak.inode != memory->inode)
            peak_begin_at(job, memory, now);
        /* Only the page tables can be told from what the kernel holds for the earlier job. */
        if (earlier->totals.holds.live) {
            kernel = (double)holds->table_bytes;
            locked = (double)holds->own.locked;
        }
        /* The earlier job's figure errs low, which must not make this one's err high. */
        if (earlier->totals.holds.live)
            anon = holds->unreadable
                       ? NAN
                       : fmin(anon - anon_by_processes(earlier), (double)holds->mapped_anon);
        shmem -= earlier->cgroup.own_shmem_bytes;
        swap -= isnan(memory->swap_bytes) ? 0 : (double)earlier->totals.holds.own.swap;
    }
    value[SLOT_SHARED] = job->cgroup.own_shmem_bytes = at_least_zero(shmem);
    /* No memory counter of a cgroup has hugetlb pages in it. */
    value[SLOT_USED] = at_least_zero(anon) + value[SLOT_SHARED] + (double)holds->own.huge + locked;
    /* An empty cgroup keeps some of the kernel's memory, which no job has left. */
    value[SLOT_KERNEL] = job->state == JOB_RUNNING || holds->live ? kernel : 0;
    value[SLOT_USED] += value[SLOT_KERNEL];
    value[SLOT_SWAP] = at_least_zero(swap);
    value[SLOT_CACHE] = memory->cache_bytes;
    value[SLOT_LIMIT] = memory->limit_bytes;
    value[SLOT_STALL] = memory->stall_ratio;
}

static double anon_by_cgroup(const struct job *job) {
    const double *value = job->subject.value;
    const struct pages *own = &job->totals.holds.own;
    return value[SLOT_USED] - value[SLOT_SHARED] - value[SLOT_KERNEL] -
           fmax(job->cgroup.memory.locked_bytes, (double)own->locked) - (double)own->huge;
}

/* Only what the cgroup is short of is added: a process that has left it, as each does on its way
 * out on v1, leaves its charge behind. Returns the RAM that was added. */
static double add_escapes(struct job *job) {
    double *value = job->subject.value;
    const struct pages *escaped = &job->totals.holds.escaped;
    const struct pages *own = &job->totals.holds.own;
    double anon =
        fmin((double)escaped->anon, at_least_zero((double)own->anon - anon_by_cgroup(job)));
    double shared = at_least_zero((double)escaped->shmem - value[SLOT_SHARED]);
    value[SLOT_SHARED] += shared;
    value[SLOT_USED] += anon + shared;
    value[SLOT_SWAP] +=
        fmin((double)escaped->swap, at_least_zero((double)own->swap - value[SLOT_SWAP]));
    return anon + shared;
}

static void read_job_id(struct job *job) {
    const char *at = job->subject.who.job_id;
    uint64_t cluster;
    uint64_t proc;
    bool known = text_digits(&at, &cluster) && *at++ == '.' && text_digits(&at, &proc);
    job->subject.value[SLOT_CLUSTER] = known ? (double)cluster : NAN;
    job->subject.value[SLOT_PROC] = known ? (double)proc : NAN;
}

/* `unlimited` is the part of its use that the cgroup's limit does not see. */
static void compare_with_slot(struct job *job, double now, double unlimited) {
    double *value = job->subject.value;
    double taken = value[SLOT_USED] + value[SLOT_SWAP];
    value[SLOT_EXCEEDED] = at_least_zero(taken - value[SLOT_ALLOCATED]);
    value[SLOT_LENT] = at_least_zero(value[SLOT_LIMIT] - value[SLOT_ALLOCATED]);
    value[SLOT_USED_RATIO] = value[SLOT_ALLOCATED] > 0 ? taken / value[SLOT_ALLOCATED] : NAN;
    value[SLOT_RUNNING_SECONDS] = at_least_zero(now - job->identity.started_at);
    if (value[SLOT_EXCEEDED] == 0)
        job->totals.exceeded_since = NAN;
    else if (value[SLOT_EXCEEDED] > 0 && isnan(job->totals.exceeded_since))
        job->totals.exceeded_since = now;
    value[SLOT_EXCEEDED_SECONDS] =
        value[SLOT_EXCEEDED] > 0 ? now - job->totals.exceeded_since : value[SLOT_EXCEEDED];
    double charged = value[SLOT_USED] - unlimited;
    growth_add(&job->totals.growth, now, charged + value[SLOT_SWAP]);
    value[SLOT_TO_LIMIT] = growth_forecast(job->totals.growth, value[SLOT_LIMIT] - charged);
    read_job_id(job);
}

static void measure(struct ledger *ledger, struct job *job, double now) {
    double *value = job->subject.value;
    double unlimited = (double)job->totals.holds.own.huge;
    if (job->cgroup.readable && is_tenant(ledger, job)) {
        measure_by_cgroup(ledger, job, now);
        unlimited += session_add(job, now);
        swap_confirm(job, anon_by_cgroup(job), now);
        unlimited += add_escapes(job);
    } else {
        measure_by_processes(job);
    }
    value[SLOT_REQUESTED] = job->sizes.requested_bytes;
    value[SLOT_ALLOCATED] = job->sizes.allocated_bytes;
    value[SLOT_LIVE] = job->totals.holds.live - job->totals.holds.exiting;
    value[SLOT_DEFUNCT] = job->totals.holds.defunct;
    if (!ledger->processes_known)
        value[SLOT_USED] = value[SLOT_SHARED] = value[SLOT_KERNEL] = value[SLOT_SWAP] =
            value[SLOT_LIVE] = value[SLOT_DEFUNCT] = NAN;
    if (job->state != JOB_RUNNING)
        return;
    bool was_over = !isnan(job->totals.exceeded_since);
    ledger->drifted |= peak_follow(job, now);
    compare_with_slot(job, now, unlimited);
    ledger->drifted |= was_over != (value[SLOT_EXCEEDED] > 0);
}

/* A job adds nothing while either figure is unknown. One job's excess does not make another's
 * memory less idle. */
static double idle_bytes(const struct job *job) {
    return fmax(job->subject.value[SLOT_ALLOCATED] - job->subject.value[SLOT_USED], 0);
}

static int add_to_owner(struct ledger *ledger, const struct job *job) {
    const char *name = ledger_owner_of(ledger, job);
    const double *value = job->subject.value;
    bool leftover = job->state == JOB_ENDED && value[SLOT_USED] != 0;
    if (!name[0] || (job->state != JOB_RUNNING && !leftover))
        return 0;
    struct owner *owner = VEC_FIND(known, &ledger->owners, text_equal(known->name, name));
    if (!owner) {
        if (!(owner = VEC_PUSH(&ledger->owners)))
            return -ENOMEM;
        TEXT_COPY(owner->name, name);
        owner->leftover_bytes = ledger->leftovers_known ? 0 : NAN;
    }
    if (leftover) {
        owner->leftover_bytes += value[SLOT_USED];
    } else {
        owner->requested_bytes += value[SLOT_REQUESTED];
        owner->allocated_bytes += value[SLOT_ALLOCATED];
        owner->used_bytes += value[SLOT_USED];
        owner->unused_bytes += idle_bytes(job);
    }
    return 0;
}

static void add_to_node(double *node, const struct job *job, bool *sizes_missing) {
    const double *value = job->subject.value;
    if (job->state == JOB_RUNNING) {
        node[NODE_JOBS_USED] += value[SLOT_USED];
        node[NODE_RUNNING_SLOTS]++;
        node[NODE_IDLE] += idle_bytes(job);
        node[NODE_EXCEEDED] += fmax(value[SLOT_EXCEEDED], 0);
        node[NODE_LENT] += fmax(value[SLOT_LENT], 0);
        node[NODE_EXCEEDED_SLOTS] += value[SLOT_EXCEEDED] > 0;
        *sizes_missing |= isnan(value[SLOT_EXCEEDED]) != 0;
    } else if (job->state == JOB_ENDED) {
        node[NODE_LEFTOVER] += value[SLOT_USED];
        node[NODE_LEFTOVER_PROCESSES] += job->totals.holds.live;
    } else if (job->state == JOB_SUSPECT) {
        node[NODE_SUSPECT] += value[SLOT_USED];
    }
}

static void sum_suspect_memory(const struct ledger *ledger, struct user *user) {
    double segments = 0;
    VEC_EACH (segment, &ledger->segments)
        segments += segment->suspect && segment->uid == user->uid ? segment->bytes : 0;
    /* A cgroup that has outlived its job is still charged for these. Its counters lag a little. */
    double proven = 0;
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_ENDED && job->identity.user == user->uid)
            proven += fmax(job->cgroup.own_shmem_bytes - job->totals.holds.unattached_bytes, 0);
    bool all_proven = proven > 0 && user->file_bytes + segments - proven < CGROUP_LAG_BYTES;
    user->suspect_file_bytes = all_proven ? 0 : fmax(user->file_bytes - proven, 0);
    user->suspect_segment_bytes =
        all_proven ? 0 : fmax(segments - fmax(proven - user->file_bytes, 0), 0);
}

static void share_node_values(struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs)
        memcpy(job->subject.value + FIRST_NODE_VALUE, ledger->node.value + FIRST_NODE_VALUE,
               (VALUE_COUNT - FIRST_NODE_VALUE) * sizeof(double));
}

void totals_sum_opportunistic(struct ledger *ledger, bool known) {
    double *node = ledger->node.value;
    node[NODE_OPPORTUNISTIC] = node[NODE_OPPORTUNISTIC_SLOTS] = known ? 0 : NAN;
    VEC_EACH (job, &ledger->jobs) {
        if (!job->opportunistic || job->state != JOB_RUNNING)
            continue;
        node[NODE_OPPORTUNISTIC] += job->subject.value[SLOT_USED];
        node[NODE_OPPORTUNISTIC_SLOTS]++;
    }
    share_node_values(ledger);
}

static void sum_node(struct ledger *ledger, struct amount reserve) {
    double *node = ledger->node.value;
    double processes = ledger->processes_known ? 0 : NAN;
    node[NODE_JOBS_USED] = node[NODE_EXCEEDED] = node[NODE_RUNNING_SLOTS] =
        node[NODE_EXCEEDED_SLOTS] = node[NODE_DEFUNCT] = node[NODE_UNREADABLE] = processes;
    node[NODE_LEFTOVER] = node[NODE_SUSPECT] = node[NODE_LEFTOVER_PROCESSES] =
        ledger->leftovers_known ? processes : NAN;
    node[NODE_IDLE] = node[NODE_LENT] = processes;
    bool sizes_missing = false;
    VEC_EACH (job, &ledger->jobs)
        add_to_node(node, job, &sizes_missing);
    /* A job that has just started has no size yet, which must not blank a busy node. */
    if (sizes_missing && (node[NODE_STARTD_UP] != 1 || isnan(node[NODE_JOBS_USED])))
        node[NODE_IDLE] = node[NODE_EXCEEDED] = node[NODE_EXCEEDED_SLOTS] = node[NODE_LENT] = NAN;
    VEC_EACH (process, &ledger->processes) {
        node[NODE_DEFUNCT] += process->defunct;
        node[NODE_UNREADABLE] += process->unreadable && !process->defunct;
    }
    VEC_EACH (user, &ledger->users) {
        sum_suspect_memory(ledger, user);
        node[NODE_SUSPECT] += user->suspect_file_bytes + user->suspect_segment_bytes;
    }
    node[NODE_HEADROOM] = node[NODE_AVAILABLE] - amount_of(reserve, node[NODE_TOTAL]);
    node[NODE_OTHER] = at_least_zero(node[NODE_TOTAL] - ledger->uncapped_bytes -
                                     node[NODE_JOBS_USED] - node[NODE_LEFTOVER]);
    node[NODE_ZOMBIE_PRESSURE] = node[NODE_LEFTOVER] / node[NODE_TOTAL];
    node[NODE_OOM_KILLS] = (double)ledger->oom_kills;
    node[NODE_JOBS_SAVED] = (double)ledger->jobs_saved;
    node[NODE_JOBS_LOST] = (double)ledger->jobs_lost;
    node[NODE_CORE_SECONDS_GAINED] = floor(ledger->core_seconds_gained);
    node[NODE_CORE_SECONDS_LOST] = floor(ledger->core_seconds_lost);
    share_node_values(ledger);
}

void totals_compute_job(struct ledger *ledger, struct job *job, struct amount reserve, double now) {
    measure(ledger, job, now);
    sum_node(ledger, reserve);
}

int totals_compute(struct ledger *ledger, struct amount reserve) {
    int error = 0;
    ledger->owners.count = 0;
    VEC_EACH (job, &ledger->jobs) {
        measure(ledger, job, ledger->now);
        if (add_to_owner(ledger, job) < 0)
            error = -ENOMEM;
    }
    sum_node(ledger, reserve);
    return error;
}

double totals_stranded(double free_bytes, double free_cpus, double smallest_request_bytes) {
    if (isnan(free_cpus + smallest_request_bytes))
        return NAN;
    return free_cpus < 1 || !(free_bytes >= smallest_request_bytes) ? free_bytes : 0;
}
