#include "condor/history.h"

#include "condor/ad_stream.h"

enum { CHUNK_BYTES = 1 << 20, LOOK_BACK_BYTES = 1 << 17 };

enum { SLOT, USER, GLOBAL_JOB, SCRATCH, TEXTS };
enum { REQUEST = TEXTS, ALLOCATED, RUN_TIME, END, CLUSTER, PROC, CODE, SIGNAL, BY_SIGNAL, WANTED };

static const char *const NAMES[WANTED] = {
    [SLOT] = "RemoteHost",
    [USER] = "User",
    [GLOBAL_JOB] = "GlobalJobId",
    [SCRATCH] = "CondorScratchDir",
    [REQUEST] = "RequestMemory",
    [ALLOCATED] = "MemoryProvisioned",
    [RUN_TIME] = "RemoteWallClockTime",
    [END] = "CompletionDate",
    [CLUSTER] = "ClusterId",
    [PROC] = "ProcId",
    [CODE] = "ExitCode",
    [SIGNAL] = "ExitSignal",
    [BY_SIGNAL] = "ExitBySignal",
};

struct reading {
    history_entries *out;
    char text[TEXTS][AD_TEXT_SIZE];
    double number[WANTED];
};

static void begin_entry(struct reading *in) {
    for (size_t i = 0; i < TEXTS; i++)
        in->text[i][0] = '\0';
    for (size_t i = 0; i < WANTED; i++)
        in->number[i] = NAN;
}

static void take_attribute(void *context, const char *name, const struct ad_value *value) {
    struct reading *in = context;
    size_t found = 0;
    while (found < WANTED && strcasecmp(NAMES[found], name) != 0)
        found++;
    if (found < TEXTS)
        TEXT_COPY(in->text[found], value->kind == AD_STRING ? value->text : "");
    else if (found < WANTED)
        in->number[found] = found == BY_SIGNAL ? value->number : ad_value_amount(value);
}

static const char *end_entry(void *context) {
    struct reading *in = context;
    const double *number = in->number;
    struct history_entry entry = {
        .who = ads_identity(in->text[SLOT], in->text[USER], in->text[GLOBAL_JOB]),
        .requested_bytes = number[REQUEST] * MIB,
        .allocated_bytes = number[ALLOCATED] * MIB,
        .run_seconds = number[RUN_TIME],
        .ended_wall = number[END],
    };
    TEXT_COPY(entry.scratch, in->text[SCRATCH]);
    if (!isnan(number[CLUSTER] + number[PROC]))
        TEXT_FORMAT(entry.who.job_id, "%.0f.%.0f", number[CLUSTER], number[PROC]);
    bool by_signal = number[BY_SIGNAL] > 0;
    double code = number[by_signal ? SIGNAL : CODE];
    if (!isnan(code))
        TEXT_FORMAT(entry.ended, "%s %.0f", by_signal ? "signal" : "exit", code);
    begin_entry(in);
    return VEC_ADD(in->out, entry) ? NULL : "out of memory";
}

ssize_t history_parse(char *text, size_t length, history_entries *out) {
    FILE *file = fmemopen(text, length, "r");
    if (!file)
        return -ENOMEM;
    struct reading in = {.out = out};
    begin_entry(&in);
    off_t taken =
        ad_stream_read_history(file, &(struct ad_visitor){take_attribute, end_entry, &in});
    fclose(file);
    return (ssize_t)taken;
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
    AUTO_FREE char *text = malloc(wanted);
    ssize_t length = text ? pread(file, text, wanted, (off_t)cursor->offset) : -1;
    if (length < 0)
        return -errno;
    ssize_t taken = history_parse(text, (size_t)length, out);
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
