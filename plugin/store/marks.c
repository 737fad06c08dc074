#include "store/marks.h"

#include "linux/proc.h"

/* A mark must outlast its run until collectd has counted it. */
static const double KEPT_SECONDS = 600;

/* The startd notes JobStart just after it has started the starter. */
static const double JOB_START_SLACK_SECONDS = 0.5;

static struct formatted dir_of(struct marks marks) {
    return text_formatted("%s/" MARKS_DIR, marks.run_dir);
}

static struct formatted name_of(const char *kind, const struct identity *who) {
    return text_formatted("%d-%llu.%s", who->starter, (unsigned long long)who->starter_ticks, kind);
}

bool mark_set(struct marks marks, const char *kind, const struct identity *who,
              struct builder *content) {
    bool failing = false;
    return document_save(dir_of(marks).text, name_of(kind, who).text, builder_end(content), 0644,
                         &failing) == 0;
}

json_t *mark_load(struct marks marks, const char *kind, const struct identity *who) {
    return document_load_for_boot(dir_of(marks).text, name_of(kind, who).text, marks.boot_id,
                                  false);
}

void mark_remove(struct marks marks, const char *kind, const struct identity *who) {
    unlink(FORMAT("%s/%s", dir_of(marks).text, name_of(kind, who).text));
}

int mark_stop(struct marks marks, int proc, const struct identity *who, const char *reason,
              double seconds) {
    /* The run is seen alive after this time, so any later run has a JobStart that is not below. */
    double now = floor(clock_wall());
    if (!proc_is_alive(proc, who->starter, who->starter_ticks))
        return -ESRCH;
    /* JobStart is in whole seconds, so a run that has only just begun needs a later bound. */
    double started = clock_wall() - clock_uptime() + proc_ticks_to_seconds(who->starter_ticks);
    struct builder mark = builder_begin_for_boot(marks.boot_id);
    put_number(&mark, "started_before", fmax(now, floor(started + JOB_START_SLACK_SECONDS) + 1));
    put_number(&mark, "until", now + ceil(seconds));
    put_text(&mark, "reason", reason);
    return mark_set(marks, MARK_STOP, who, &mark) ? 0 : -EIO;
}

bool marks_exist(struct marks marks, const char *kind) {
    AUTO_CLOSEDIR DIR *dir = opendir(dir_of(marks).text);
    for (struct dirent *found; dir && (found = readdir(dir));)
        if (strstr(found->d_name, kind))
            return true;
    return false;
}

bool marks_count_ending(struct marks marks, struct ledger *ledger, const struct job *job) {
    const struct subject *run = &job->subject;
    const char *how = job_ended_how(job);
    json_auto_t *stop = run->who.starter ? mark_load(marks, MARK_STOP, &run->who) : NULL;
    if (stop || text_equal(how, "oom")) {
        ledger->jobs_lost++;
    } else if (text_after(how, "exit") && run->value[SLOT_PEAK] > job->sizes.allocated_bytes) {
        json_auto_t *loan = mark_load(marks, MARK_LOAN, &run->who);
        json_auto_t *grant = mark_load(marks, MARK_GRANT, &(struct identity){0});
        ledger->jobs_saved += loan || grant;
    }
    mark_remove(marks, MARK_STOP, &run->who);
    mark_remove(marks, MARK_LOAN, &run->who);
    json_auto_t *vacated = run->who.starter ? mark_load(marks, MARK_VACATE, &run->who) : NULL;
    mark_remove(marks, MARK_VACATE, &run->who);
    return stop || vacated;
}

void marks_sweep(struct marks marks, int proc) {
    AUTO_CLOSEDIR DIR *dir = opendir(dir_of(marks).text);
    for (struct dirent *found; dir && (found = readdir(dir));) {
        const char *at = found->d_name;
        uint64_t starter;
        uint64_t ticks;
        struct stat file;
        if (text_digits(&at, &starter) && starter && starter <= INT_MAX && *at++ == '-' &&
            text_digits(&at, &ticks) && proc_has_ended(proc, (pid_t)starter, ticks) &&
            fstatat(dirfd(dir), found->d_name, &file, 0) == 0 &&
            fabs(clock_wall() - (double)file.st_mtime) > KEPT_SECONDS)
            unlinkat(dirfd(dir), found->d_name, 0);
    }
}
