#include "linux/node.h"

#include "linux/proc_parse.h"

#include <pwd.h>
#include <statgrab.h>

enum { STATISTICS_LIMIT = 1 << 16 };

void node_open(void) {
    sg_init(1);
}

void node_close(void) {
    sg_shutdown();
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

/* A line has a name, the type 4 and a number. */
static double arc_field(const char *stats, const char *name) {
    const char *at = strstr(stats, FORMAT("\n%s ", name));
    if (!at)
        return NAN;
    char *number;
    return strtol(strchr(at, ' '), &number, 10) == 4 ? strtod(number, NULL) : NAN;
}

/* ZFS gives its cache back, down to c_min, but the kernel does not count that as available. */
static double read_spare_arc(int proc) {
    AUTO_FREE char *stats = NULL;
    ssize_t length = file_load(proc, "spl/kstat/zfs/arcstats", STATISTICS_LIMIT, &stats);
    if (length <= 0)
        return file_is_shortage(length) ? NAN : 0;
    return fmax(arc_field(stats, "size") - arc_field(stats, "c_min"), 0);
}

/* Free swap is never added: on zram it is this same RAM, and on a disk it is no RAM at all. */
static double available_in(int proc, const char *meminfo) {
    return text_field(meminfo, "MemAvailable:") * KIB + read_spare_arc(proc);
}

double node_read_available(int proc) {
    char text[4096];
    file_peek(proc, "meminfo", text, sizeof text);
    return available_in(proc, text);
}

struct node_memory node_read_memory(int proc) {
    struct node_memory memory = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    read_statgrab_totals(&memory);
    char text[4096];
    file_peek(proc, "meminfo", text, sizeof text);
    memory.available_bytes = available_in(proc, text);
    memory.shmem_bytes = text_field(text, "Shmem:") * KIB;
    file_peek(proc, "pressure/memory", text, sizeof text);
    memory.stall_ratio = proc_parse_pressure(text);
    AUTO_FREE char *vmstat = NULL;
    if (file_load(proc, "vmstat", STATISTICS_LIMIT, &vmstat) > 0) {
        memory.lazy_pages = text_field(vmstat, "pglazyfree");
        memory.huge_faults = text_field(vmstat, "thp_fault_alloc");
    }
    return memory;
}

struct boot_id node_boot_id(const char *root) {
    char text[64];
    file_peek(AT_FDCWD, FORMAT("%s/proc/sys/kernel/random/boot_id", root), text, sizeof text);
    struct boot_id id;
    text_line(id.text, sizeof id.text, text);
    return id;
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
