#include "fake_node.h"

#include "account/verdict.h"
#include "base/file.h"
#include "base/text.h"
#include "condor/client.h"
#include "fake_kernel.h"
#include "store/state.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const double WALL_AT_BOOT = 1.7e9;
static const double INTERVAL = 1.5;

static const char HOST_MOUNTS[] = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                  "21 20 8:2 / /var/lib/condor rw shared:2 - xfs /dev/sda2 rw\n";

static void link_file(const char *dir, const char *name, const char *target) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", dir, name);
    unlink(path);
    write_file(dir, name, "%s", "");
    ck_assert_int_eq(unlink(path), 0);
    ck_assert_int_eq(symlink(target, path), 0);
}

char *__real_condor_run(struct condor *condor, const char *const *words, bool *succeeded);
char *__wrap_condor_run(struct condor *condor, const char *const *words, bool *succeeded);

/* A tool whose output lies in a file beside it is not started. */
char *__wrap_condor_run(struct condor *condor, const char *const *words, bool *succeeded) {
    char *output = NULL;
    if (!condor->dir[0] ||
        file_load(AT_FDCWD, FORMAT("%s/%s.output", condor->dir, words[0]), 1 << 20, &output) < 0)
        return __real_condor_run(condor, words, succeeded);
    if (succeeded)
        *succeeded = true;
    return output;
}

void fake_tool(const struct fake_node *node, const char *name, const char *script) {
    remove_tree(node->root, FORMAT("usr/bin/%s.output", name));
    write_file(node->root, FORMAT("usr/bin/%s", name), "#!/bin/sh\n%s\n", script);
    ck_assert_int_eq(chmod(FORMAT("%s/usr/bin/%s", node->root, name), 0755), 0);
}

static void write_output(const struct fake_node *node, const char *name, const char *output) {
    fake_tool(node, name, "exec cat \"$0.output\"");
    write_file(node->root, FORMAT("usr/bin/%s.output", name), "%s", output);
}

void fake_exit(struct fake_node *node, pid_t pid) {
    char path[32];
    TEXT_FORMAT(path, "proc/%d", pid);
    remove_tree(node->root, path);
}

void fake_process(struct fake_node *node, struct fake_process p) {
    char dir[PATH_MAX];
    char text[PATH_MAX];
    static unsigned cpu_clock;
    TEXT_FORMAT(dir, "%s/proc/%d", node->root, p.pid);
    mkdir(dir, 0755);
    write_file(dir, "cpu_clock", "%u", ++cpu_clock);
    write_file(dir, "scratch_owner", "%u", p.scratch_owner ? p.scratch_owner : ALICE);
    const char *name = p.name ? p.name : "work";
    int own = p.own_mib ? p.own_mib : p.anon_mib;
    write_file(dir, "stat", "%d (%s) %c %d 1 1 0 -1 %d %d 0 0 0 0 0 0 0 20 0 1 0 %.0f 9 %d 0\n",
               p.pid, name, p.zombie ? 'Z' : 'S', p.parent ? p.parent : p.pid != 1,
               p.forked ? 0x40 : 0, p.faults,
               (p.started ? p.started : node->now) * (double)sysconf(_SC_CLK_TCK),
               (p.anon_mib + p.shmem_mib) * 256);
    write_file(dir, "status",
               "Name:\tx\nUid:\t%u\t0\t0\t0\nRssAnon:\t%d kB\nRssShmem:\t%d kB\n"
               "VmSwap:\t%d kB\nVmHWM:\t%d kB\n",
               p.uid, p.anon_mib * 1024, p.shmem_mib * 1024, p.swap_mib * 1024,
               p.highest_mib * 1024);
    write_file(dir, "smaps_rollup",
               "Rss: 1 kB\nPss: 1 kB\nPss_Anon: %d kB\nPss_Shmem: %d kB\nAnonymous: %d kB\n"
               "Swap: %d kB\nSwapPss: %d kB\n",
               own * 1024, p.shmem_mib * 1024, p.anon_mib * 1024, p.swap_mib * 1024,
               p.swap_mib * 1024);
    write_file(dir, "cgroup", node->v1 ? "5:cpu,memory:%s\n0::/\n" : "0::%s\n",
               p.cgroup ? p.cgroup : "/system.slice/condor.service/leaf");
    write_file(dir, "environ", "_CONDOR_EXECUTE=" EXECUTE "%c", 0);
    TEXT_COPY(text, p.mount ? p.mount : "");
    if (p.scratch)
        TEXT_APPEND(text, "30 20 8:2 /execute/dir_%d/tmp%s /tmp rw - xfs /dev/sda2 rw\n", p.scratch,
                    p.scratch_deleted ? "//deleted" : "");
    write_file(dir, "mountinfo", "%s%s", HOST_MOUNTS, text);
    TEXT_FORMAT(text, "mnt:[%d]", p.scratch ? 5000 + p.scratch : p.mount ? 4001 : 4000);
    link_file(dir, "ns/mnt", text);
    write_file(dir, "ns/mnt", "%s", "");
    link_file(dir, "ns/user", p.user_namespace ? "mnt" : "../../self/ns/user");
    TEXT_FORMAT(text, "%s/usr/sbin/%s", node->root, name);
    link_file(dir, "exe", text);
    link_file(dir, "cwd", p.cwd ? p.cwd : "/");
}

void fake_starter_as(struct fake_node *node, pid_t pid, const char *slot, const char *name,
                     uid_t user) {
    char path[64];
    FAKE(node, pid, STARTD, .name = name, .scratch_owner = user);
    TEXT_FORMAT(path, "proc/%d/cmdline", pid);
    write_file(node->root, path, "condor_starter%c-f%c-a%c%s%chost%c", 0, 0, 0, slot, 0, 0);
    TEXT_FORMAT(path, EXECUTE "/dir_%d/.job.ad", pid);
    write_file(node->root, path + 1, "%s", "");
}

void fake_starter(struct fake_node *node, pid_t pid, const char *slot) {
    fake_starter_as(node, pid, slot, "condor_starter", ALICE);
}

void fake_remove_scratch(struct fake_node *node, pid_t starter) {
    char path[64];
    TEXT_FORMAT(path, EXECUTE "/dir_%d", starter);
    remove_tree(node->root, path);
}

void fake_cgroup(struct fake_node *node, const char *path, int anon_mib, int shmem_mib,
                 int oom_kills) {
    char dir[PATH_MAX];
    TEXT_FORMAT(dir, "sys/fs/cgroup%s%s/memory.stat", node->v1 ? "/memory" : "", path);
    write_file(node->root, dir,
               node->v1 ? "rss 1\ntotal_rss %d\ntotal_cache %d\ntotal_shmem %d\ntotal_swap 0\n"
                        : "anon %d\nfile %d\nshmem %d\nswapcached 0\n",
               anon_mib << 20, (shmem_mib + 500) << 20, shmem_mib << 20);
    TEXT_FORMAT(dir, "%s/sys/fs/cgroup%s%s", node->root, node->v1 ? "/memory" : "", path);
    write_file(dir, node->v1 ? "memory.limit_in_bytes" : "memory.max", "%d\n", 128 << 20);
    write_file(dir, node->v1 ? "memory.oom_control" : "memory.events",
               "oom_kill_disable 0\noom_kill %d\n", oom_kills);
    write_file(dir, "memory.swap.current", "0\n");
    write_file(dir, "cgroup.events", "populated %d\n", anon_mib > 0);
    write_file(dir, "cgroup.procs", "%s", anon_mib ? "82\n" : "");
}

void fake_history(struct fake_node *node, const char *slot, int proc, int run_seconds) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/history", node->root);
    FILE *file = fopen(path, "ae");
    ck_assert_ptr_nonnull(file);
    fprintf(file,
            "ClusterId = 7\nProcId = %d\nGlobalJobId = \"s#7.%d#1\"\nUser = \"alice@x\"\n"
            "RemoteHost = \"%s@n.example\"\nExitBySignal = true\nExitSignal = 9\n"
            "RequestMemory = 100\nMemoryProvisioned = 128\nRemoteWallClockTime = %d\n"
            "CompletionDate = %.0f\n*** Offset = 0\n",
            proc, proc, slot, run_seconds, WALL_AT_BOOT + node->now);
    fclose(file);
}

static void open_sampler(struct fake_node *node) {
    struct sampler_options options = SAMPLER_DEFAULTS;
    options.root = node->root;
    options.patient = true;
    options.uptime = fake_kernel_uptime;
    fake_kernel.root = node->root;
    ck_assert_int_eq(sampler_open(&node->sampler, &options), 0);
}

#define SLOT_AD(n, proc)                                                                           \
    "\"Machine\"\t\"slot1_" n "@n.example\"\t\"Dynamic\"\t\"Claimed\"\t128\t1\t\"7." proc "\"\t"   \
    "\"alice@x\"\tundefined\t\"s#7." proc "#1\"\tundefined\ttrue\n"

void fake_slot_ads(struct fake_node *node, const char *more) {
    char ads[1024];
    TEXT_FORMAT(ads, "%s%s", SLOT_AD("1", "0") SLOT_AD("2", "1"), more);
    write_output(node, "condor_status", ads);
}

void fake_install_condor(struct fake_node *node) {
    char config[PATH_MAX];
    remove_tree(node->root, "address");
    write_file(node->root, "address", "<127.0.0.1:9618>\n");
    TEXT_FORMAT(config,
                "EXECUTE = " EXECUTE
                "\nSTARTD_HISTORY = /history\nSTARTD_ADDRESS_FILE = %s/address\n",
                node->root);
    write_output(node, "condor_config_val", config);
    fake_slot_ads(node, "");
}

void fake_open(struct fake_node *node, bool v1) {
    *node = (struct fake_node){.root = scratch_dir(), .v1 = v1, .now = 1000};
    write_file(node->root, "proc/meminfo", "MemAvailable: 512000 kB\n");
    write_file(node->root, "proc/sys/kernel/random/boot_id", "first\n");
    write_file(node->root, "proc/self/mountinfo", "%s%s", HOST_MOUNTS,
               v1 ? "22 20 0:8 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
                    "23 20 0:9 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
                  : "22 20 0:8 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    write_file(node->root, "proc/self/status", "Uid:\t0\nCapEff:\t000001ffffffffff\n");
    write_file(node->root, "sys/fs/cgroup/cgroup.controllers", "cpu io memory\n");
    link_file(node->root, "proc/self/ns/mnt", "mnt:[4000]");
    write_file(node->root, "proc/self/ns/user", "%s", "");
    fake_install_condor(node);
    FAKE(node, 1, .name = "init", .started = 1);
    FAKE(node, STARTD, .name = "condor_startd", .started = 2);
    open_sampler(node);
}

void fake_open_with_job(struct fake_node *node) {
    fake_open(node, false);
    fake_starter(node, 81, "slot1_1");
    FAKE(node, 82, 81, ALICE, .anon_mib = 30, .scratch = 81);
    fake_sample(node, 2);
    assert_mib(fake_value(node, SLOT_USED), 30);
}

void fake_close(struct fake_node *node) {
    sampler_close(&node->sampler);
}

bool fake_stalled_sample(struct fake_node *node, unsigned file,
                         void (*change)(struct fake_node *)) {
    fake_kernel.uptime = node->now + INTERVAL;
    fake_kernel_stall(file, change, node);
    sampler_run(&node->sampler, WALL_AT_BOOT + fake_kernel.uptime);
    task_result(node->sampler.startd.question, 60);
    bool stalled = fake_kernel_end_stall();
    node->now += INTERVAL;
    return stalled;
}

void fake_sample(struct fake_node *node, int times) {
    while (times--)
        fake_stalled_sample(node, 0, NULL);
}

void fake_stop(struct fake_node *node) {
    bool failing = false;
    ck_assert_int_eq(document_save(node->root, STATE_FILE,
                                   state_document(&node->sampler, &node->rules), 0600, &failing),
                     0);
    sampler_close(&node->sampler);
}

void fake_start(struct fake_node *node) {
    open_sampler(node);
    state_restore(&node->sampler, &node->rules, node->root, true);
}

void fake_restart(struct fake_node *node) {
    fake_stop(node);
    fake_start(node);
}

bool fake_may_kill(const struct fake_node *node, pid_t pid) {
    const struct process *process = ledger_process(&node->sampler.ledger, pid);
    ck_assert_ptr_nonnull(process);
    return verdict_leftover_process(process);
}

const struct job *fake_slot(const struct fake_node *node, const char *slot) {
    const struct job *job = ledger_slot(&node->sampler.ledger, slot);
    ck_assert_ptr_nonnull(job);
    return job;
}

double fake_value(const struct fake_node *node, enum value value) {
    return value_is_of_slot(value) ? fake_slot(node, "slot1_1")->subject.value[value]
                                   : node->sampler.ledger.node.value[value];
}
