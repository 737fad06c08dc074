#include "schedd/resizer.h"

#include "base/system.h"
#include "store/journal.h"

/* The schedd writes a transaction in one go, so the rest of an open one is on its way. */
enum { TRANSACTION_TRIES = 50 };
static const double TRANSACTION_PAUSE_SECONDS = 0.01;

bool resizer_catch_up(struct resizer *resizer) {
    const char *path = resizer->settings.queue_log;
    struct queue_log *log = &resizer->log;
    int error = queue_log_follow(log, path, &resizer->table);
    for (int tries = 0; !error && log->in_transaction && tries < TRANSACTION_TRIES; tries++) {
        clock_pause(TRANSACTION_PAUSE_SECONDS);
        error = queue_log_follow(log, path, &resizer->table);
    }
    /* A schedd that has never run has no log, and no jobs. */
    if (error == -ENOENT && !log->file)
        return true;
    if (error)
        TEXT_FORMAT(resizer->problem, "cannot read %s: %s", path, strerror(-error));
    return !error && !log->in_transaction && !log->damaged_line;
}

double resizer_granted_mib(const struct resizer *resizer, const struct queued *job) {
    const struct schedd_settings *settings = &resizer->settings;
    return settings->transforms || settings->request_protected
               ? NAN
               : job_table_cluster_request_mib(&resizer->table, job);
}

void resizer_fail(struct resizer *resizer) {
    TEXT_COPY(resizer->problem, resizer->condor.problem);
}

/* They read as "7.3-99,8.0". */
static void put_ids(struct builder *out, const struct job_id *ids, size_t count) {
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *list = open_memstream(&text, &length);
    for (size_t first = 0, last = 0; list && first < count; first = ++last) {
        while (last + 1 < count && ids[last + 1].cluster == ids[last].cluster &&
               ids[last + 1].proc - 1 == ids[last].proc)
            last++;
        fprintf(list, "%s%d.%d", first ? "," : "", ids[first].cluster, ids[first].proc);
        if (last > first)
            fprintf(list, "-%d", ids[last].proc);
    }
    if (list && fclose(list) == 0)
        put_text(out, "job_ids", text);
}

void resizer_record(struct resizer *resizer, struct resizer_line entry) {
    static bool failing;
    const struct job_ad *job = entry.job;
    char id[24] = "";
    if (job)
        TEXT_FORMAT(id, "%.0f.%.0f", job->cluster, job->proc);
    if (resizer->prints)
        printf("%s%s%s: %s: %s\n", entry.action, job ? " for job " : "", id, entry.outcome,
               entry.why ? entry.why : entry.reason);
    struct builder out = builder_begin_document();
    put_number(&out, "time", floor(clock_wall()));
    put_text(&out, "action", entry.action);
    put_text(&out, "reason", entry.reason ? entry.reason : "");
    put_text(&out, "outcome", entry.outcome);
    put_text(&out, "why", entry.why ? entry.why : "");
    if (job) {
        put_text(&out, "job", id);
        put_text(&out, "owner", job->owner);
        put_number(&out, "run", job->runs);
        put_number(&out, "jobs", fmax((double)entry.jobs, 1));
    }
    if (entry.jobs > 1)
        put_ids(&out, entry.ids, entry.jobs);
    journal_append(resizer->settings.log_dir, RESIZER_JOURNAL, builder_end(&out), false, &failing);
}
