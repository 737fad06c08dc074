/* A node as a fixture tree, for states that cannot be staged. Its clock starts at 1,000 s. */
#pragma once

#include "account/alert.h"
#include "sample/sampler.h"
#include "unit.h"

#define EXECUTE "/var/lib/condor/execute"
#define CGROUP_NAME "_var_lib_condor_execute_slot1_1@n.example"
#define SLOT_CGROUP "/htcondor/condor" CGROUP_NAME

enum { STARTD = 10, ALICE = 1000, BOB = 1001 };

struct fake_process {
    pid_t pid, parent; /* The parent is 1 by default. */
    uid_t uid;
    const char *name;
    double started; /* Now, by default. */
    bool forked, zombie;
    int anon_mib, own_mib; /* The second is the first by default. */
    int shmem_mib, swap_mib;
    int highest_mib;
    int faults;
    const char *cgroup;
    pid_t scratch; /* It is in the mount namespace of this starter's job. */
    bool scratch_deleted;
    uid_t scratch_owner; /* Alice by default. For a starter, it is its job's user. */
    bool user_namespace; /* Its mount namespace belongs to one. */
    const char *mount;   /* One more line of its mountinfo. */
    const char *cwd;
};

struct fake_node {
    const char *root;
    bool v1;
    double now;
    struct alert_rules rules; /* Their timers are stored with the state. */
    struct sampler sampler;
};

#define AUTO_NODE __attribute__((cleanup(fake_close))) struct fake_node
#define FAKE(node, ...) fake_process(node, (struct fake_process){__VA_ARGS__})

/* With init and a startd, whose slot1_1 and slot1_2 run jobs 7.0 and 7.1 of alice, in 128 MiB. */
void fake_open(struct fake_node *node, bool v1);

/* And with alice's process 82, of 30 MiB, under starter 81 in slot1_1. It has been identified. */
void fake_open_with_job(struct fake_node *node);

void fake_close(struct fake_node *node);
void fake_process(struct fake_node *node, struct fake_process process);
void fake_starter(struct fake_node *node, pid_t pid, const char *slot);
void fake_starter_as(struct fake_node *node, pid_t pid, const char *slot, const char *name,
                     uid_t user);
void fake_remove_scratch(struct fake_node *node, pid_t starter);
void fake_exit(struct fake_node *node, pid_t pid);
void fake_cgroup(struct fake_node *node, const char *path, int anon_mib, int shmem_mib,
                 int oom_kills);
void fake_history(struct fake_node *node, const char *slot, int proc, int run_seconds);

/* Samples so many times, 1.5 s apart, and lets the startd answer after each. */
void fake_sample(struct fake_node *node, int times);

/* One sample, in which `change` is called just before the file with that number is opened. False
 * if the sample opens fewer files, in which case the change comes after it. */
bool fake_stalled_sample(struct fake_node *node, unsigned file, void (*change)(struct fake_node *));

/* From now on, the startd prints these lines after its two slots. */
void fake_slot_ads(struct fake_node *node, const char *more);

/* Puts a shell script in the place of one of HTCondor's tools. */
void fake_tool(const struct fake_node *node, const char *name, const char *script);

/* Puts the tools and the startd's address file back as they were at first. */
void fake_install_condor(struct fake_node *node);

/* As when collectd stops, starts, or does both. */
void fake_stop(struct fake_node *node);
void fake_start(struct fake_node *node);
void fake_restart(struct fake_node *node);

bool fake_may_kill(const struct fake_node *node, pid_t pid);

const struct job *fake_slot(const struct fake_node *node, const char *slot);
double fake_value(const struct fake_node *node, enum value value); /* Of slot1_1 or the node. */
