#include "linux/oom_log.h"

enum { FIRST_USER_PRIORITY = 8, RECORDS_PER_CALL = 1000000 };

int oom_log_open(const char *path) {
    int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return log < 0 ? -errno : log;
}

static bool read_pid(const char *text, pid_t *out) {
    uint64_t number;
    if (!text || !text_digits(&text, &number) || number > INT32_MAX)
        return false;
    *out = (pid_t)number;
    return true;
}

/* "oom-kill:constraint=...,task_memcg=/PATH,task=NAME,pid=N,uid=N". A user chose NAME, and may have
 * named the cgroups in it after these very keys. So the id is taken from the right, and a path
 * counts only if there is just one. */
static bool parse_summary(const char *message, struct oom_record *out) {
    out->kind = OOM_SUMMARY;
    const char *cgroup = strstr(message, ",task_memcg=");
    if (cgroup && !strstr(cgroup + 1, ",task_memcg=")) {
        cgroup += strlen(",task_memcg=");
        TEXT_FORMAT(out->cgroup, "%.*s", (int)strcspn(cgroup, ",\n"), cgroup);
    }
    const char *limited = strstr(message, ",oom_memcg=");
    if (limited && out->cgroup[0]) {
        limited += strlen(",oom_memcg=");
        TEXT_FORMAT(out->limited, "%.*s", (int)strcspn(limited, ",\n"), limited);
    }
    const char *last = NULL;
    for (const char *at = message; (at = strstr(at, ",pid=")); at++)
        last = at + strlen(",pid=");
    return read_pid(last, &out->victim);
}

/* A crash is logged under the process's name, which can begin like this line, but not end so. */
static bool parse_group(const char *path, struct oom_record *out) {
    const char *end = strstr(path, " are going to be killed due to memory.oom.group set\n");
    out->kind = OOM_GROUP;
    return end && TEXT_FORMAT(out->cgroup, "%.*s", (int)strcspn(path, ", \n"), path);
}

bool oom_log_parse(const char *record, struct oom_record *out) {
    uint64_t priority;
    uint64_t microseconds;
    *out = (struct oom_record){.limit_bytes = NAN};
    if (!text_digits(&record, &priority) || *record++ != ',' ||
        !text_digits(&record, &out->sequence) || *record++ != ',' ||
        !text_digits(&record, &microseconds) || priority >= FIRST_USER_PRIORITY ||
        !(record = strchr(record, ';')))
        return false;
    out->seconds = (double)microseconds / 1e6;
    const char *message = record + 1;
    if (text_after(message, "oom-kill:constraint="))
        return parse_summary(message, out);
    if (text_after(message, "Tasks in /"))
        return parse_group(message + strlen("Tasks in "), out);
    const char *limit = text_after(message, "memory: usage ") ? strstr(message, ", limit ") : NULL;
    const char *digits = limit ? limit + strlen(", limit ") : "";
    uint64_t kib;
    if (text_digits(&digits, &kib))
        out->limit_bytes = (double)kib * KIB;
    /* The summary is rate-limited; these are not. */
    out->whole_node =
        read_pid(text_after(message, "Out of memory: Killed process "), &out->victim) ||
        read_pid(text_after(message, "Out of memory (oom_kill_allocating_task): Killed process "),
                 &out->victim);
    return out->whole_node ||
           read_pid(text_after(message, "Memory cgroup out of memory: Killed process "),
                    &out->victim);
}

bool oom_log_next(int log, uint64_t *sequence, struct oom_record *out) {
    double limit = NAN; /* It is on a line of its own, before the summary. */
    for (int i = 0; i < RECORDS_PER_CALL; i++) {
        char record[8192];
        ssize_t length = read(log, record, sizeof record - 1);
        if (length < 0 && errno == EPIPE) /* Older records were overwritten. */
            continue;
        if (length <= 0)
            break;
        record[length] = '\0';
        bool kill = oom_log_parse(record, out);
        if (out->sequence <= *sequence)
            continue;
        *sequence = out->sequence;
        limit = isnan(out->limit_bytes) ? limit : out->limit_bytes;
        out->limit_bytes = limit;
        if (kill)
            return true;
    }
    return false;
}
