#include "sample/memfds.h"

#include "sample/scan.h"

/* A job's search may overdraw the sample's budget, and later samples then pay for it. */
enum { DESCRIPTORS_PER_SAMPLE = 1024, MAX_DESCRIPTORS_PER_JOB = 16384, PROCESS_COST = 4 };

/* In the first sample every job is due, and a memfd would otherwise go unseen for minutes. */
enum { FIRST_DESCRIPTORS = 32768 };

/* A memfd is part of the node's shared memory, so none has changed while that stands still. */
static const double LEAST_CHANGE_BYTES = 2 * MIB;

static bool is_due(const struct job *job, double node_bytes) {
    const struct job_memfds *memfds = &job->usage.memfds;
    return job->totals.holds.live && !job->cgroup.readable && memfds->ran &&
           fabs(node_bytes - memfds->node_bytes) >= LEAST_CHANGE_BYTES;
}

/* Returns the cost, in descriptors. */
static int64_t search_job(struct job *job, struct pass *pass, const struct ledger *ledger) {
    proc_memfds found = {0};
    int64_t cost = 0;
    VEC_EACH (process, &ledger->processes) {
        if (process->verdict.job != job->serial || !process->counted ||
            cost >= MAX_DESCRIPTORS_PER_JOB)
            continue;
        AUTO_CLOSE int handle = scan_open(pass->host->proc, process);
        int looked = handle < 0
                         ? handle
                         : proc_find_memfds(handle, MAX_DESCRIPTORS_PER_JOB - (int)cost, &found);
        pass_ran_short(pass, looked);
        cost += PROCESS_COST + (looked > 0 ? looked : 0);
    }
    job->usage.memfds.bytes = 0;
    VEC_EACH (memfd, &found)
        job->usage.memfds.bytes += (double)memfd->bytes;
    VEC_FREE(&found);
    return cost;
}

void memfds_measure(struct memfd_search *search, const struct movement *moved, struct pass *pass,
                    struct ledger *ledger) {
    double node_bytes = moved->memory.shmem_bytes;
    search->credit = (search->credit < 0 ? search->credit : 0) +
                     (pass->number == 1 ? FIRST_DESCRIPTORS : DESCRIPTORS_PER_SAMPLE);
    size_t count = ledger->jobs.count;
    const struct job *turn = VEC_FIND(job, &ledger->jobs, job->serial >= search->next);
    size_t first = turn ? (size_t)(turn - ledger->jobs.at) : 0;
    for (size_t i = 0; i < count && pass->host->can_inspect; i++) {
        struct job *job = &ledger->jobs.at[(first + i) % count];
        struct job_memfds *memfds = &job->usage.memfds;
        /* One job's memfd may go as another's comes, so a job that has one is never passed over. */
        bool due = is_due(job, node_bytes) || (memfds->bytes > 0 && memfds->ran);
        if (!job->totals.holds.live || job->cgroup.readable) {
            memfds->bytes = 0;
        } else if (due && search->credit > 0) {
            search->credit -= search_job(job, pass, ledger);
            search->next = job->serial + 1;
            *memfds = (struct job_memfds){memfds->bytes, .node_bytes = node_bytes};
        } else if (due && node_bytes < memfds->node_bytes) {
            /* Until this job is searched again, any fall in the node's shared memory is taken off
             * its memfds, which can only err low. */
            memfds->bytes = fmax(memfds->bytes - (memfds->node_bytes - node_bytes), 0);
        }
    }
}
