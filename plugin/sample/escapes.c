/* Some versions move a job into its cgroup only after it has started, and what it has forked by
 * then stays outside, with no limit. Such a process is in the job's mount namespace, which the
 * starter's helpers and Docker's client are not. */
#include "sample/escapes.h"

#include "sample/scan.h"

/* Reading each process's cgroup is worth its cost only if the processes hold more than the job's
 * cgroup is charged for. */
static bool may_have_escapes(const struct job *job) {
    const struct pages *own = &job->totals.holds.own;
    return job->cgroup.readable && job->identity.mount_namespace &&
           (job->totals.holds.escapes ||
            (double)own->anon > job->cgroup.memory.anon_bytes + CGROUP_LAG_BYTES ||
            (double)own->shmem > job->cgroup.memory.shmem_bytes + CGROUP_LAG_BYTES);
}

static void place(struct pass *pass, const struct job *job, struct process *process) {
    AUTO_CLOSE int handle = scan_open(pass->host->proc, process);
    char path[CGROUP_SIZE];
    uint64_t namespace;
    int error = handle < 0 ? handle : mounts_namespace(handle, &namespace);
    if (!error)
        error = proc_read_cgroup(handle, pass->host->cgroups.v1, path, sizeof path);
    process->placed = !pass_ran_short(pass, error);
    process->escaped = !error && namespace == job->identity.mount_namespace &&
                       !path_below(path, job->cgroup.path) &&
                       !(job->session.path[0] && path_below(path, job->session.path));
}

bool escapes_find(struct pass *pass, struct ledger *ledger) {
    if (!VEC_FIND(job, &ledger->jobs, may_have_escapes(job)))
        return false;
    bool looked = false;
    VEC_EACH (process, &ledger->processes) {
        bool due = !process->placed || (process->escaped && process->ran);
        const struct job *job =
            due && process_is_billed(process) ? ledger_job(ledger, process->verdict.job) : NULL;
        if (job && may_have_escapes(job)) {
            place(pass, job, process);
            looked = true;
        }
    }
    return looked;
}
