#include "sample/availability.h"

#include "linux/cgroup_cap.h"
#include "linux/proc.h"

static bool exists(const struct host *host, const char *path) {
    AUTO_CLOSE int cgroup = cgroup_open(&host->cgroups, path);
    return cgroup != -ENOENT;
}

/* A cap on the daemons alone must not count, and on EL9 and on v1 the jobs are outside their unit.
 * HTCondor makes BASE_CGROUP for the first job: beside its own cgroup on v2 from 23.8 on, and
 * otherwise at the top. A job that gets no cgroup stays in the daemons'. */
void availability_locate(struct availability *state, const struct host *host, pid_t startd,
                         const char *base_cgroup, const struct ledger *ledger) {
    char own[CGROUP_SIZE];
    AUTO_CLOSE int handle = startd && host->cgroups.found ? proc_open(host->proc, startd) : -1;
    if (handle < 0 || proc_read_cgroup(handle, host->cgroups.v1, own, sizeof own))
        return;
    VEC_EACH (job, &ledger->jobs)
        state->saw_job_without_cgroup |=
            job->state == JOB_RUNNING && job->identity.mount_namespace && !job->cgroup.path[0];
    const char *base = base_cgroup + strspn(base_cgroup, "/");
    int parent = host->cgroups.v1 ? 0 : (int)(strrchr(own, '/') - own);
    TEXT_FORMAT(state->jobs_cgroup, "%.*s/%s", parent, own, base);
    if (base[0] && exists(host, state->jobs_cgroup))
        return;
    if (base[0] && exists(host, FORMAT("/%s", base)))
        TEXT_FORMAT(state->jobs_cgroup, "/%s", base);
    else if (!base[0] || state->saw_job_without_cgroup)
        TEXT_COPY(state->jobs_cgroup, own);
}

void availability_update(const struct availability *state, const struct host *host,
                         const struct node_memory *memory, struct ledger *ledger) {
    struct cgroup_cap cap = state->jobs_cgroup[0]
                                ? cgroup_read_cap(&host->cgroups, state->jobs_cgroup)
                                : (struct cgroup_cap){NAN, INFINITY, NAN};
    double *node = ledger->node.value;
    ledger->uncapped_bytes = memory->available_bytes;
    node[NODE_LIMIT] = cap.limit_bytes;
    node[NODE_AVAILABLE] = isnan(memory->available_bytes + cap.room_bytes)
                               ? NAN
                               : fmin(memory->available_bytes, cap.room_bytes);
}
