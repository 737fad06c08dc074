/* Reads the node's memory, and the cheap counters of jobs' processes (see account/pss.h). */
#pragma once

#include "account/ledger.h"
#include "linux/node.h"
#include "linux/proc.h"
#include "sample/pass.h"

/* What has moved on the whole node since the previous sample. That says which reads are due. */
struct movement {
    struct node_memory memory;
    bool swap, shmem;
    double shmem_drift;   /* Files in /run move it a little all the time, so small steps add up. */
    double lazy_pages_at; /* When their count last moved. An unknown count is taken to move. */
};

void measure_node(struct movement *moved, const struct pass *pass, struct ledger *ledger);

/* These two go over the processes that have a verdict already. */
void measure_counters(const struct movement *moved, struct pass *pass, struct ledger *ledger);
void measure_private_shm(const struct movement *moved, struct pass *pass, struct ledger *ledger);

/* The first notes the process's user, and the second its counters. The third does both. */
int measure_read_status(struct pass *pass, struct process *process, struct proc_status *out);
void measure_take_status(const struct pass *pass, struct ledger *ledger, struct process *process,
                         const struct proc_status *status);
void measure_process(struct pass *pass, struct ledger *ledger, struct process *process);
