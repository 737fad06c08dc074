#include "store/tags.h"

#include "account/totals.h"
#include "linux/proc.h"

/* A tag must outlast its run until collectd has counted it. */
static const double KEPT_SECONDS = 600;

/* The startd sets JobStart just after it has started the starter. */
static const double JOB_START_SLACK_SECONDS = 0.5;

struct formatted tags_dir(struct tags tags) {
    return text_formatted("%s/" TAGS_DIR, tags.run_dir);
}

static struct formatted name_of(const char *kind, const struct identity *who) {
    return text_formatted("%d-%llu.%s", who->starter, (unsigned long long)who->starter_ticks, kind);
}

bool tag_set(struct tags tags, const char *kind, const struct identity *who,
             struct builder *content) {
    bool failing = false;
    return document_save(tags_dir(tags).text, name_of(kind, who).text, builder_end(content), 0644,
                         &failing) == 0;
}

json_t *tag_load(struct tags tags, const char *kind, const struct identity *who) {
    return document_load_for_boot(tags_dir(tags).text, name_of(kind, who).text, tags.boot_id,
                                  false);
}

void tag_remove(struct tags tags, const char *kind, const struct identity *who) {
    unlink(FORMAT("%s/%s", tags_dir(tags).text, name_of(kind, who).text));
}

int tag_stop(struct tags tags, int proc, const struct identity *who, const char *reason,
             double seconds) {
    /* The run is seen alive after this time, so any later run has a JobStart that is not below. */
    double now = floor(clock_wall());
    if (!proc_is_alive(proc, who->starter, who->starter_ticks))
        return -ESRCH;
    /* JobStart is in whole seconds, so a run that has only just begun needs a later bound. */
    double started = clock_wall() - clock_uptime() + proc_ticks_to_seconds(who->starter_ticks);
    struct builder tag = builder_begin_for_boot(tags.boot_id);
    put_number(&tag, "started_before", fmax(now, floor(started + JOB_START_SLACK_SECONDS) + 1));
    put_number(&tag, "until", now + ceil(seconds));
    put_text(&tag, "reason", reason);
    return tag_set(tags, TAG_STOP, who, &tag) ? 0 : -EIO;
}

bool tags_exist(struct tags tags, const char *kind) {
    AUTO_CLOSEDIR DIR *dir = opendir(tags_dir(tags).text);
    for (struct dirent *found; dir && (found = readdir(dir));)
        if (strstr(found->d_name, kind))
            return true;
    return false;
}

/* The name of a tag begins with its run's starter, and that is followed by the rest. */
static const char *read_name(const char *name, pid_t *starter, uint64_t *ticks) {
    uint64_t number;
    bool good = text_digits(&name, &number) && number && number <= INT_MAX && *name++ == '-' &&
                text_digits(&name, ticks);
    *starter = good ? (pid_t)number : 0;
    return good ? name : NULL;
}

void tag_as_opportunistic(struct tags tags, int proc, const struct identity *who) {
    struct builder tag = builder_begin_for_boot(tags.boot_id);
    tags_sweep(tags, proc);
    tag_set(tags, TAG_OPPORTUNISTIC, who, &tag);
}

void tag_as_promoted(struct tags tags, const struct identity *who, double after_seconds) {
    struct builder tag = builder_begin_for_boot(tags.boot_id);
    put_number(&tag, "after_seconds", after_seconds);
    tag_set(tags, TAG_PROMOTED, who, &tag);
    tag_remove(tags, TAG_OPPORTUNISTIC, who);
}

void tags_mark_opportunistic(struct tags tags, struct ledger *ledger) {
    AUTO_CLOSEDIR DIR *dir = opendir(tags_dir(tags).text);
    bool known = (dir || errno == ENOENT) && ledger->processes_known;
    VEC_EACH (job, &ledger->jobs)
        job->opportunistic = false;
    for (struct dirent *found; dir && (found = readdir(dir));) {
        struct identity who = {0};
        const char *rest = read_name(found->d_name, &who.starter, &who.starter_ticks);
        struct job *job =
            rest && text_equal(rest, "." TAG_OPPORTUNISTIC)
                ? VEC_FIND(each, &ledger->jobs, identity_same_run(&each->subject.who, &who))
                : NULL;
        if (job)
            job->opportunistic = true;
    }
    totals_sum_opportunistic(ledger, known);
}

/* A run that gave way has lost all of its time. Any other has gained what it ran beyond the RAM. */
static void count_core_seconds(struct tags tags, struct ledger *ledger, const struct job *job,
                               bool cut_short) {
    const struct identity *who = &job->subject.who;
    json_auto_t *promoted = who->starter ? tag_load(tags, TAG_PROMOTED, who) : NULL;
    double seconds = promoted             ? get_number(promoted, "after_seconds")
                     : job->opportunistic ? job->ending.at - job->identity.started_at
                                          : 0;
    *(cut_short && !promoted ? &ledger->core_seconds_lost : &ledger->core_seconds_gained) +=
        fmax(seconds, 0) * fmax(job->sizes.cpus, 1);
    tag_remove(tags, TAG_OPPORTUNISTIC, who);
    tag_remove(tags, TAG_PROMOTED, who);
}

bool tags_count_ending(struct tags tags, struct ledger *ledger, const struct job *job, bool lends) {
    const struct subject *run = &job->subject;
    const char *how = job_ended_how(job);
    /* Page cache can hide a peak, but under a limit even its upper bound takes a loan. */
    double most = fmax(run->value[SLOT_PEAK],
                       lends && isfinite(job->peak.limit_bytes) ? job->peak.upper_bytes : NAN);
    json_auto_t *stop = run->who.starter ? tag_load(tags, TAG_STOP, &run->who) : NULL;
    bool gave_way = job->opportunistic && !job->peak.at_limit && text_equal(how, "oom");
    if (stop || (text_equal(how, "oom") && !gave_way)) {
        ledger->jobs_lost++;
    } else if (text_after(how, "exit") && most > job->sizes.allocated_bytes) {
        json_auto_t *loan = tag_load(tags, TAG_LOAN, &run->who);
        ledger->jobs_saved += loan || lends;
    }
    tag_remove(tags, TAG_STOP, &run->who);
    tag_remove(tags, TAG_LOAN, &run->who);
    json_auto_t *vacated = run->who.starter ? tag_load(tags, TAG_VACATE, &run->who) : NULL;
    tag_remove(tags, TAG_VACATE, &run->who);
    count_core_seconds(tags, ledger, job, stop || vacated || text_equal(how, "oom"));
    return stop || vacated;
}

void tags_sweep(struct tags tags, int proc) {
    AUTO_CLOSEDIR DIR *dir = opendir(tags_dir(tags).text);
    for (struct dirent *found; dir && (found = readdir(dir));) {
        pid_t starter;
        uint64_t ticks;
        struct stat file;
        if (read_name(found->d_name, &starter, &ticks) && proc_has_ended(proc, starter, ticks) &&
            fstatat(dirfd(dir), found->d_name, &file, 0) == 0 &&
            fabs(clock_wall() - (double)file.st_mtime) > KEPT_SECONDS)
            unlinkat(dirfd(dir), found->d_name, 0);
    }
}
