#include "linux/host.h"

#include "linux/cgroup_cap.h"
#include "linux/node.h"
#include "linux/proc.h"

#include <linux/capability.h>

int host_open(struct host *host, const char *root) {
    int proc = open(FORMAT("%s/proc", root), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *host = (struct host){.root = root, .proc = proc};
    if (proc < 0)
        return -errno;
    TEXT_COPY(host->boot_id, node_boot_id(root).text);
    AUTO_CLOSE int self = openat(proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct proc_status status;
    uint64_t held = proc_read_status(self, &status) == 0 ? status.capabilities : 0;
    host->can_inspect = held >> CAP_SYS_PTRACE & 1;
    host->can_set_oom_scores = held >> CAP_SYS_RESOURCE & held >> CAP_DAC_OVERRIDE & 1;
    mounts_namespace(self, &host->mount_namespace);
    AUTO_MOUNTS struct mounts mounts = {0};
    if (mounts_read(self, &mounts) == 0)
        host->cgroups = cgroup_find_tree(root, &mounts);
    return 0;
}

struct host_room host_read_room(const struct host *host, const char *jobs_cgroup) {
    double node = node_read_available(host->proc);
    struct cgroup_cap cap = jobs_cgroup[0] ? cgroup_read_cap(&host->cgroups, jobs_cgroup)
                                           : (struct cgroup_cap){NAN, INFINITY, NAN};
    return (struct host_room){isnan(node + cap.room_bytes) ? NAN : fmin(node, cap.room_bytes),
                              cap.least_limit_bytes};
}
