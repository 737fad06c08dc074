#include "schedd/queue_log.h"

#include "base/system.h"

/* These are HTCondor's, from condor_utils/log.h. */
enum {
    NEW_AD = 101,
    DESTROY_AD,
    SET_ATTRIBUTE,
    DELETE_ATTRIBUTE,
    BEGIN_TRANSACTION,
    END_TRANSACTION,
    SEQUENCE_NUMBER,
};

static bool read_integer(const char **at, int32_t *out) {
    bool negative = **at == '-';
    uint64_t number;
    *at += negative;
    if (!text_digits(at, &number) || number > INT32_MAX)
        return false;
    *out = negative ? -(int32_t)number : (int32_t)number;
    return true;
}

static bool read_key(const char *key, struct job_id *id) {
    return key && read_integer(&key, &id->cluster) && *key++ == '.' &&
           read_integer(&key, &id->proc) && !*key;
}

static bool apply_change(struct job_table *table, uint64_t operation, char *rest) {
    struct job_id id;
    if (!read_key(text_split(&rest, ' '), &id))
        return false;
    const char *name = text_split(&rest, ' ');
    bool of_attribute = operation == SET_ATTRIBUTE || operation == DELETE_ATTRIBUTE;
    if (of_attribute && !name)
        return false;
    /* The log also has the ads of owners, of job sets and of the queue itself. */
    if (id.cluster <= 0 || id.proc < -1)
        return true;
    enum job_attribute attribute = of_attribute ? job_attribute_find(name) : JOB_ATTRIBUTE_COUNT;
    if (operation == NEW_AD)
        job_table_add(table, id);
    else if (operation == DESTROY_AD)
        job_table_remove(table, id);
    else if (attribute != JOB_ATTRIBUTE_COUNT)
        job_table_set(table, id, attribute, operation == SET_ATTRIBUTE ? rest : NULL);
    return true;
}

bool queue_log_apply(struct queue_log *log, struct job_table *table, char *line) {
    const char *word = text_split(&line, ' ');
    uint64_t operation;
    if (!word || !text_digits(&word, &operation) || *word || operation < NEW_AD ||
        operation > SEQUENCE_NUMBER)
        return false;
    if (operation < BEGIN_TRANSACTION)
        return apply_change(table, operation, line);
    bool nested = log->in_transaction && operation == BEGIN_TRANSACTION;
    log->in_transaction = operation == BEGIN_TRANSACTION;
    return !nested;
}

static int read_new_lines(struct queue_log *log, struct job_table *table) {
    if (fseeko(log->file, log->offset, SEEK_SET) < 0)
        return -errno;
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    /* A line with no end is still being written. */
    for (ssize_t length; (length = getline(&line, &room, log->file)) > 0;) {
        if (line[length - 1] != '\n')
            break;
        log->offset += length;
        log->lines++;
        line[length - 1] = '\0';
        bool good = strlen(line) == (size_t)length - 1 && queue_log_apply(log, table, line);
        if (!good && !log->damaged_line)
            log->damaged_line = log->lines;
    }
    return table->out_of_memory ? -ENOMEM : feof(log->file) ? 0 : errno ? -errno : -EIO;
}

void queue_log_close(struct queue_log *log) {
    if (log->file)
        fclose(log->file);
    *log = (struct queue_log){0};
}

int queue_log_follow(struct queue_log *log, const char *path, struct job_table *table) {
    struct stat named;
    struct stat opened;
    if (stat(path, &named) < 0)
        return -errno;
    if (log->file && fstat(fileno(log->file), &opened) == 0 && opened.st_size >= log->offset) {
        /* A file that has been replaced is read to its end too, for the jobs that have left. */
        bool good = opened.st_size == log->offset || !read_new_lines(log, table);
        if (good && !table->out_of_memory && opened.st_ino == named.st_ino)
            return 0;
    }
    queue_log_close(log);
    job_table_clear(table);
    log->file = fopen(path, "re");
    int error = log->file ? read_new_lines(log, table) : -errno;
    if (error)
        queue_log_close(log);
    return error;
}

struct repair {
    struct job_table *table;
    VEC(struct job_id) present, gone;
};

static void take_job(struct job_id id, struct whole_ad *ad, void *context) {
    struct repair *repair = context;
    job_table_match(repair->table, id, ad);
    repair->table->out_of_memory |= !VEC_ADD(&repair->present, id);
}

static void note_if_gone(struct queued *job, void *context) {
    struct repair *repair = context;
    if (!repair->present.count || !bsearch(&job->id, repair->present.at, repair->present.count,
                                           sizeof job->id, job_id_compare))
        repair->table->out_of_memory |= !VEC_ADD(&repair->gone, job->id);
}

/* The lines that are written meanwhile are applied afterwards, and each leaves its attribute as it
 * was at that moment. So the table is right again once the log has been read to its end. */
bool queue_log_repair(struct queue_log *log, struct condor *condor, struct job_table *table) {
    struct repair repair = {.table = table};
    bool answered =
        whole_ads_query(condor, CONDOR_WORDS("-attributes", JOB_ATTRIBUTE_LIST), take_job, &repair);
    if (answered && !table->out_of_memory) {
        VEC_SORT(&repair.present, job_id_compare);
        job_table_walk(table, note_if_gone, &repair);
        VEC_EACH (id, &repair.gone)
            job_table_remove(table, *id);
        log->damaged_line = 0;
        log->in_transaction = false;
    }
    VEC_FREE(&repair.present);
    VEC_FREE(&repair.gone);
    return !log->damaged_line;
}
