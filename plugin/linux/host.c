#include "linux/host.h"

#include "linux/node.h"
#include "linux/proc.h"

#include <linux/capability.h>

int host_open(struct host *host, const char *root) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/proc", root);
    *host = (struct host){.root = root, .proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (host->proc < 0)
        return -errno;
    node_read_boot_id(host->proc, host->boot_id, sizeof host->boot_id);
    AUTO_CLOSE int self = openat(host->proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct proc_status status;
    host->can_inspect =
        proc_read_status(self, &status) == 0 && status.capabilities >> CAP_SYS_PTRACE & 1;
    mounts_namespace(self, &host->mount_namespace);
    AUTO_MOUNTS struct mounts mounts = {0};
    if (mounts_read_own(host->proc, &mounts) == 0)
        host->cgroups = cgroup_find_tree(root, &mounts);
    return 0;
}
