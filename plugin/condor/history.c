#include "condor/history.h"

enum { CHUNK_BYTES = 1 << 20, LOOK_BACK_BYTES = 1 << 17 };

/* The lines of one entry, each of which ends with a NUL. */
struct ad_lines {
    const char *first, *end;
};

/* The attribute's last value, or "" if the entry has none. */
static const char *value_of(struct ad_lines ad, const char *name) {
    const char *value = "";
    size_t length = strlen(name);
    for (const char *line = ad.first; line < ad.end; line += strlen(line) + 1)
        if (strncasecmp(line, name, length) == 0 && text_after(line + length, " = "))
            value = line + length + strlen(" = ");
    return value;
}

static struct history_entry entry_from(struct ad_lines ad) {
    struct history_entry entry = {
        .who = ads_identity(value_of(ad, "RemoteHost"), value_of(ad, "User"),
                            value_of(ad, "GlobalJobId")),
        .requested_bytes = ads_number(value_of(ad, "RequestMemory")) * MIB,
        .allocated_bytes = ads_number(value_of(ad, "MemoryProvisioned")) * MIB,
        .run_seconds = ads_number(value_of(ad, "RemoteWallClockTime")),
        .ended_wall = ads_number(value_of(ad, "CompletionDate")),
    };
    const char *scratch = text_after(value_of(ad, "CondorScratchDir"), "\"");
    if (scratch)
        TEXT_FORMAT(entry.scratch, "%.*s", (int)strcspn(scratch, "\""), scratch);
    double cluster = ads_number(value_of(ad, "ClusterId"));
    double proc = ads_number(value_of(ad, "ProcId"));
    if (!isnan(cluster + proc))
        TEXT_FORMAT(entry.who.job_id, "%.0f.%.0f", cluster, proc);
    bool by_signal = strcasecmp(value_of(ad, "ExitBySignal"), "true") == 0;
    double code = ads_number(value_of(ad, by_signal ? "ExitSignal" : "ExitCode"));
    if (!isnan(code))
        TEXT_FORMAT(entry.ended, "%s %.0f", by_signal ? "signal" : "exit", code);
    return entry;
}

ssize_t history_parse(char *text, history_entries *out) {
    ssize_t taken = 0;
    for (char *rest = text; strchr(rest, '\n');) {
        const char *line = text_split(&rest, '\n');
        if (!text_after(line, "***"))
            continue;
        if (!VEC_ADD(out, entry_from((struct ad_lines){text + taken, line})))
            return -ENOMEM;
        taken = rest - text;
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
