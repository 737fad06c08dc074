#include "linux/node.h"

#include "linux/proc_parse.h"

#include <pwd.h>
#include <statgrab.h>

enum { VMSTAT_LIMIT = 1 << 16 };

void node_open(void) {
    sg_init(1);
}

void node_close(void) {
    sg_shutdown();
}

static double meminfo_bytes(const char *text, const char *key) {
    int64_t kib = text_field(text, key);
    return kib < 0 ? NAN : (double)kib * KIB;
}

static void read_statgrab_totals(struct node_memory *out) {
    size_t entries;
    sg_mem_stats *memory = sg_get_mem_stats_r(&entries);
    if (memory && entries && memory->total)
        out->total_bytes = (double)memory->total;
    sg_free_mem_stats(memory);
    sg_swap_stats *swap = sg_get_swap_stats_r(&entries);
    if (swap && entries) {
        out->swap_total_bytes = (double)swap->total;
        out->swap_free_bytes = (double)swap->free;
    }
    sg_free_swap_stats(swap);
}

static double read_lazy_pages(int proc) {
    AUTO_FREE char *text = NULL;
    int64_t pages =
        file_load(proc, "vmstat", VMSTAT_LIMIT, &text) > 0 ? text_field(text, "pglazyfree") : -1;
    return pages < 0 ? NAN : (double)pages;
}

struct node_memory node_read_memory(int proc) {
    char text[4096];
    file_peek(proc, "meminfo", text, sizeof text);
    struct node_memory memory = {
        .total_bytes = NAN,
        .available_bytes = meminfo_bytes(text, "MemAvailable:"),
        .shmem_bytes = meminfo_bytes(text, "Shmem:"),
        .swap_total_bytes = NAN,
        .swap_free_bytes = NAN,
        .lazy_pages = read_lazy_pages(proc),
    };
    read_statgrab_totals(&memory);
    file_peek(proc, "pressure/memory", text, sizeof text);
    memory.stall_ratio = proc_parse_pressure(text);
    return memory;
}

void node_read_boot_id(int proc, char *out, size_t size) {
    char text[64];
    file_peek(proc, "sys/kernel/random/boot_id", text, sizeof text);
    text_line(out, size, text);
}

void node_user_name(uid_t uid, char *out, size_t size) {
    char strings[8192];
    struct passwd entry;
    struct passwd *found = NULL;
    if (getpwuid_r(uid, &entry, strings, sizeof strings, &found) == 0 && found)
        text_label(out, size, found->pw_name);
    else
        text_format(out, size, "%u", uid);
}
