/* The node as a whole. Unknown figures are NaN. */
#pragma once

#include "base/system.h"

struct node_memory {
    double total_bytes, available_bytes, swap_total_bytes, swap_free_bytes, shmem_bytes,
        stall_ratio;
    double lazy_pages; /* Given up with MADV_FREE since the boot. */
};

/* The totals come from libstatgrab. Call node_open() once before, and node_close() at the end. */
struct node_memory node_read_memory(int proc);
void node_open(void);
void node_close(void);

/* Empty if it cannot be read. */
void node_read_boot_id(int proc, char *out, size_t size);

/* The login name, or the number. May block on a directory service. */
void node_user_name(uid_t uid, char *out, size_t size);
