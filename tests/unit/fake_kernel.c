#include "fake_kernel.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "linux/mounts.h"
#include "linux/node.h"
#include "linux/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

struct fake_kernel fake_kernel;

static _Thread_local struct {
    unsigned at;
    void (*change)(struct fake_node *);
    struct fake_node *node;
} stall;

int __real_openat(int dir, const char *name, int flags, mode_t mode);
int __wrap_openat(int dir, const char *name, int flags, mode_t mode);
struct node_memory __real_node_read_memory(int proc);
struct node_memory __wrap_node_read_memory(int proc);
int __real_proc_read_rollup(int process, struct proc_rollup *out);
int __wrap_proc_read_rollup(int process, struct proc_rollup *out);
int __wrap_mounts_owner(int proc, int process, uint64_t namespace, const struct mounts *its,
                        const char *path, uid_t *out);
int __wrap_file_owner(int process, const char *name, uid_t *out);
uint64_t __wrap_proc_cpu_nanoseconds(pid_t pid);
bool __wrap_proc_share_address_space(pid_t a, pid_t b);

double fake_kernel_uptime(void) {
    return fake_kernel.uptime;
}

void fake_kernel_stall(unsigned files, void (*change)(struct fake_node *), struct fake_node *node) {
    stall.at = fake_kernel.files_opened + files;
    stall.change = change;
    stall.node = node;
}

bool fake_kernel_end_stall(void) {
    void (*change)(struct fake_node *) = stall.change;
    stall.change = NULL;
    if (change)
        change(stall.node);
    return !change;
}

int __wrap_openat(int dir, const char *name, int flags, mode_t mode) {
    if (stall.node && fake_kernel.files_opened++ == stall.at)
        fake_kernel_end_stall();
    return __real_openat(dir, name, flags, mode);
}

struct node_memory __wrap_node_read_memory(int proc) {
    struct node_memory memory = __real_node_read_memory(proc);
    memory.total_bytes = 1000 << 20;
    memory.swap_total_bytes = memory.swap_free_bytes = 0;
    return memory;
}

int __wrap_proc_read_rollup(int process, struct proc_rollup *out) {
    int error = __real_proc_read_rollup(process, out);
    if (error || !fake_kernel.blocked_mib || out->anon_bytes >> 20 != fake_kernel.blocked_mib)
        return error;
    fake_kernel.blocked_readers++;
    while (fake_kernel.blocked_mib)
        clock_pause(0.01);
    return 0;
}

int __wrap_mounts_owner(int proc, int process, uint64_t namespace, const struct mounts *its,
                        const char *path, uid_t *out) {
    (void)proc, (void)namespace, (void)its, (void)path;
    return __wrap_file_owner(process, "/dir_", out);
}

int __wrap_file_owner(int process, const char *name, uid_t *out) {
    if (!strstr(name, "/dir_")) {
        *out = CONDOR;
        return 0;
    }
    char text[16];
    ssize_t length = file_peek(process, "scratch_owner", text, sizeof text);
    if (length > 0)
        *out = (uid_t)strtoul(text, NULL, 10);
    return length < 0 ? (int)length : 0;
}

uint64_t __wrap_proc_cpu_nanoseconds(pid_t pid) {
    char path[PATH_MAX];
    char text[16];
    TEXT_FORMAT(path, "%s/proc/%d/cpu_clock", fake_kernel.root, pid);
    file_peek(AT_FDCWD, path, text, sizeof text);
    return strtoul(text, NULL, 10);
}

bool __wrap_proc_share_address_space(pid_t a, pid_t b) {
    (void)a, (void)b;
    return false;
}
