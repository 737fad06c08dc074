/* What a fixture tree cannot hold: clocks, files' owners, and libstatgrab's fixed /proc. The linker
 * sends those calls here, so the sampler runs just as it does on a real machine. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum { CONDOR = 64 };

struct fake_node;

extern struct fake_kernel {
    const char *root;
    double uptime;
    atomic_int blocked_mib; /* An exact read of a process of this size blocks. */
    atomic_int blocked_readers;
    unsigned files_opened; /* By the test's own thread. */
} fake_kernel;

double fake_kernel_uptime(void);

/* Has `change` called once so many more files have been opened. It may be NULL. */
void fake_kernel_stall(unsigned files, void (*change)(struct fake_node *), struct fake_node *node);

/* Returns whether the stall came. If not, it makes the change now. */
bool fake_kernel_end_stall(void);
