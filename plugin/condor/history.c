#include "condor/history.h"

enum { CHUNK_BYTES = 1 << 20, LOOK_BACK_BYTES = 1 << 17 };

enum attribute {
    REMOTE_HOST,
    CLUSTER,
    PROC,
    GLOBAL_JOB_ID,
    USER,
    SCRATCH,
    BY_SIGNAL,
    EXIT_SIGNAL,
    EXIT_CODE,
    REQUEST,
    PROVISIONED,
    WALL_CLOCK,
    COMPLETION,
    ATTRIBUTES,
};

static const char *const NAMES[ATTRIBUTES] = {
    "RemoteHost",        "ClusterId",           "ProcId",         "GlobalJobId", "User",
    "CondorScratchDir",  "ExitBySignal",        "ExitSignal",     "ExitCode",    "RequestMemory",
    "MemoryProvisioned", "RemoteWallClockTime", "CompletionDate",
};

static struct history_entry entry_from(const char *const value[ATTRIBUTES]) {
    struct history_entry entry = {
        .requested_bytes = ads_number(value[REQUEST]) * MIB,
        .allocated_bytes = ads_number(value[PROVISIONED]) * MIB,
        .run_seconds = ads_number(value[WALL_CLOCK]),
        .ended_wall = ads_number(value[COMPLETION]),
    };
    ads_string(value[REMOTE_HOST], '@', entry.slot, sizeof entry.slot);
    ads_string(value[REMOTE_HOST], '\0', entry.name, sizeof entry.name);
    ads_string(value[GLOBAL_JOB_ID], '\0', entry.global_job_id, sizeof entry.global_job_id);
    ads_string(value[USER], '@', entry.owner, sizeof entry.owner);
    ads_string(value[USER], '\0', entry.user, sizeof entry.user);
    if (value[SCRATCH][0] == '"')
        TEXT_FORMAT(entry.scratch, "%.*s", (int)strcspn(value[SCRATCH] + 1, "\""),
                    value[SCRATCH] + 1);
    double cluster = ads_number(value[CLUSTER]);
    double proc = ads_number(value[PROC]);
    if (!isnan(cluster + proc))
        TEXT_FORMAT(entry.job_id, "%.0f.%.0f", cluster, proc);
    bool by_signal = strcasecmp(value[BY_SIGNAL], "true") == 0;
    double code = ads_number(value[by_signal ? EXIT_SIGNAL : EXIT_CODE]);
    if (!isnan(code))
        TEXT_FORMAT(entry.ended, "%s %.0f", by_signal ? "signal" : "exit", code);
    return entry;
}

static void forget(const char *value[ATTRIBUTES]) {
    for (int i = 0; i < ATTRIBUTES; i++)
        value[i] = "";
}

ssize_t history_parse(char *text, history_entries *out) {
    const char *value[ATTRIBUTES];
    forget(value);
    ssize_t taken = 0;
    for (char *rest = text; strchr(rest, '\n');) {
        char *line = text_split(&rest, '\n');
        if (text_after(line, "***")) {
            if (!VEC_ADD(out, entry_from(value)))
                return -ENOMEM;
            forget(value);
            taken = rest - text;
            continue;
        }
        const char *name = text_split(&line, ' ');
        for (int i = 0; name && i < ATTRIBUTES; i++)
            if (strcasecmp(name, NAMES[i]) == 0 && text_after(line, "= "))
                value[i] = line + strlen("= ");
    }
    return taken;
}

int history_read(const char *path, struct history_cursor *cursor, history_entries *out) {
    AUTO_CLOSE int file = file_open_regular(AT_FDCWD, path, O_RDONLY, 0);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0) {
        cursor->placed |= file == -ENOENT; /* Once it exists, all of it will be new. */
        return file < 0 ? file : -errno;
    }
    uint64_t size = (uint64_t)status.st_size;
    if (!cursor->placed)
        cursor->offset = size > LOOK_BACK_BYTES ? size - LOOK_BACK_BYTES : 0;
    else if (cursor->inode != status.st_ino || cursor->offset > size)
        cursor->offset = 0;
    cursor->inode = status.st_ino;
    cursor->placed |= !size;
    size_t wanted = size - cursor->offset < CHUNK_BYTES ? size - cursor->offset : CHUNK_BYTES;
    if (!wanted)
        return 0;
    AUTO_FREE char *text = malloc(wanted + 1);
    ssize_t length = text ? pread(file, text, wanted, (off_t)cursor->offset) : -1;
    if (length < 0)
        return -errno;
    text[length] = '\0';
    for (char *gap = text; (gap = memchr(gap, '\0', (size_t)(text + length - gap)));)
        *gap = '\n'; /* A crash can leave zeros in a file. */
    ssize_t taken = history_parse(text, out);
    if (taken < 0) {
        out->count = 0;
        return (int)taken;
    }
    if (!cursor->placed)
        VEC_KEEP(entry, out, entry->ended_wall >= floor(cursor->since_wall));
    cursor->placed = true;
    cursor->offset += (uint64_t)(taken || length < CHUNK_BYTES ? taken : length);
    return 0;
}
