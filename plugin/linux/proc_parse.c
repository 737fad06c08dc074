#include "linux/proc_parse.h"

#include <sys/param.h>

/* The fields of /proc/PID/stat are numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS = 10,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_RESIDENT = 24,
};

enum { PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

bool proc_parse_stat(const char *text, struct proc_stat *out) {
    /* The name may hold anything, ") " too, but nothing after it does. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    uint64_t field[FIELD_RESIDENT + 1];
    const char *at = close + 3;
    for (int i = FIELD_STATE + 1; i <= FIELD_RESIDENT; i++) {
        if (*at++ != ' ')
            return false;
        at += *at == '-';
        if (!text_digits(&at, &field[i]))
            return false;
    }
    *out = (struct proc_stat){
        .parent = (pid_t)field[FIELD_PARENT],
        .zombie = close[2] == 'Z' || close[2] == 'X',
        .kernel_thread = field[FIELD_FLAGS] & PF_KTHREAD,
        .forked = field[FIELD_FLAGS] & PF_FORKNOEXEC,
        .threads = field[FIELD_THREADS],
        .faults = field[FIELD_MINOR_FAULTS] + field[FIELD_MAJOR_FAULTS],
        .resident_pages = field[FIELD_RESIDENT],
        .start_ticks = field[FIELD_START],
    };
    size_t length = (size_t)(close - open - 1);
    memcpy(out->name, open + 1, length < sizeof out->name ? length : sizeof out->name - 1);
    return true;
}

/* Returns 0 for a line that this kernel lacks, and for nonsense. */
static int64_t bytes_of(const char *text, const char *key) {
    double kib = text_field(text, key);
    return kib <= 1024 * GIB ? (int64_t)kib * 1024 : 0;
}

bool proc_parse_status(const char *text, struct proc_status *out) {
    double uid = text_field(text, "Uid:");
    if (!(uid <= UINT32_MAX))
        return false;
    const char *memory = strstr(text, "\nRssAnon:");
    *out = (struct proc_status){.uid = (uid_t)uid, .has_memory = memory};
    const char *effective = strstr(text, "\nCapEff:");
    out->capabilities = effective ? strtoull(effective + strlen("\nCapEff:"), NULL, 16) : 0;
    if (memory) {
        out->anon_bytes = bytes_of(memory, "RssAnon:");
        out->shmem_bytes = bytes_of(memory, "RssShmem:");
        out->swap_bytes = bytes_of(memory, "VmSwap:");
        out->huge_bytes = bytes_of(memory, "HugetlbPages:");
        out->file_bytes = bytes_of(memory, "RssFile:");
        out->table_bytes = bytes_of(memory, "VmPTE:");
        out->locked_bytes = bytes_of(text, "VmLck:");
        out->peak_bytes = bytes_of(text, "VmHWM:");
    }
    return true;
}

bool proc_parse_rollup(const char *text, struct proc_rollup *out) {
    if (isnan(text_field(text, "Pss:") + text_field(text, "Anonymous:")))
        return false;
    *out = (struct proc_rollup){
        .anon_bytes = bytes_of(text, "Anonymous:"),
        .swap_bytes = bytes_of(text, "Swap:"),
        .own_anon_bytes = bytes_of(text, "Pss_Anon:"),
        .own_shmem_bytes = bytes_of(text, "Pss_Shmem:"),
        .own_swap_bytes = bytes_of(text, "SwapPss:"),
        .private_huge_bytes = bytes_of(text, "Private_Hugetlb:"),
        .shared_huge_bytes = bytes_of(text, "Shared_Hugetlb:"),
    };
    out->own_locked_bytes = MIN(bytes_of(text, "Locked:"), bytes_of(text, "Pss_File:"));
    /* Before Linux 5.3 the PSS is not split. Taking all file pages off can only err low. */
    if (isnan(text_field(text, "Pss_Anon:")))
        out->own_anon_bytes = bytes_of(text, "Pss:") - (bytes_of(text, "Rss:") - out->anon_bytes);
    /* The kernel may drop pages given up with MADV_FREE. */
    out->lazy_bytes = bytes_of(text, "LazyFree:");
    out->own_anon_bytes -= out->lazy_bytes;
    if (out->own_anon_bytes < 0)
        out->own_anon_bytes = 0;
    return true;
}

double proc_faulted_bytes(double faults, double huge) {
    double page = getpagesize();
    /* A huge page stands for one page of 8-byte table entries. */
    return faults * page + fmin(huge, faults) * page * page / 8;
}

const char *proc_parse_environ(const char *text, size_t length, const char *name) {
    for (const char *entry = text; entry < text + length; entry += strlen(entry) + 1) {
        const char *rest = text_after(entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

bool proc_parse_cgroup(const char *text, bool v1, char *out, size_t size) {
    for (const char *line = text, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        const char *first = memchr(line, ':', (size_t)(end - line));
        const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;
        if (!second || !(v1 ? text_lists(first + 1, (size_t)(second - first - 1), "memory")
                            : !!text_after(line, "0::")))
            continue;
        /* A path that is cut short still starts with the job's cgroup. */
        text_format(out, size, "%.*s", (int)(end - second - 1), second + 1);
        return out[0] == '/';
    }
    return false;
}

double proc_parse_pressure(const char *text) {
    const char *at = text_after(text, "some avg10=");
    uint64_t percent;
    uint64_t hundredths;
    if (!at || !text_digits(&at, &percent) || *at++ != '.' || !text_digits(&at, &hundredths))
        return NAN;
    return ((double)percent + (double)hundredths / 100) / 100;
}
