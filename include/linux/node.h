/* The node as a whole. Unknown figures are NaN. */
#pragma once

#include "base/system.h"

struct node_memory {
    double total_bytes, available_bytes, swap_total_bytes, swap_free_bytes, shmem_bytes,
        stall_ratio;
    double huge_faults; /* Faults that got a transparent huge page, since the boot. */
    double lazy_pages;  /* Given up with MADV_FREE since the boot. */
};

/* The totals come from libstatgrab. Call node_open() once before, and node_close() at the end. */
struct node_memory node_read_memory(int proc);
void node_open(void);
void node_close(void);

/* The same figure alone, which is cheaper and needs no node_open(). */
double node_read_available(int proc);

/* It is empty if it cannot be read. `root` is "" on a real machine. */
struct boot_id {
    char text[40];
} node_boot_id(const char *root);

/* The login name, or the number. May block on a directory service. */
void node_user_name(uid_t uid, char *out, size_t size);
