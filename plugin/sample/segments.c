/* Shared memory that needs no process. A SysV segment names its creator, which is proof if we saw
 * that process in a job. A file in /dev/shm names only a user and a time, which make a suspect. */
#include "account/totals.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/shm.h"
#include "sample/steps.h"

#include <limits.h>

static const double LISTING_SECONDS = 5;
static const double CLOCK_SLACK_SECONDS = 2;

static double wall_at(const struct sampler *sampler, double uptime) {
    return sampler->wall - (sampler->ledger.now - uptime);
}

static bool ran_a_job_at(const struct user *user, double wall) {
    return user && wall >= user->first_wall - CLOCK_SLACK_SECONDS &&
           wall <= user->last_wall + CLOCK_SLACK_SECONDS;
}

static uint32_t job_of_creator(const struct sampler *sampler, const struct shm_segment *found,
                               double first_seen_at) {
    const struct process *creator = ledger_process(&sampler->ledger, found->creator);
    const struct job *job = creator ? ledger_job(&sampler->ledger, creator->job) : NULL;
    if (!job || job->state == JOB_SUSPECT || !found->uid)
        return 0;
    /* One that has gone unread may be from an old state, and its id may have passed on since. */
    bool unread = creator->uid == UNKNOWN_UID;
    if (unread ? creator->gone : creator->uid != found->uid)
        return 0;
    if ((unread || creator->via_root) && judge_is_jobs_user(sampler, job, found->uid) != TRUTH_YES)
        return 0;
    /* An older segment comes from an earlier holder of the same id. */
    double started_at = proc_ticks_to_seconds(creator->start_ticks);
    bool older = first_seen_at < started_at ||
                 (double)found->changed_wall < wall_at(sampler, started_at) - CLOCK_SLACK_SECONDS;
    return older ? 0 : job->serial;
}

static int by_id(const void *a, const void *b) {
    return ORDER(((const struct segment *)a)->id, ((const struct segment *)b)->id);
}

static struct segment judge_segment(struct sampler *sampler, const struct shm_segment *found,
                                    double read_at) {
    struct ledger *ledger = &sampler->ledger;
    struct segment segment = {.id = found->id,
                              .creator = found->creator,
                              .uid = found->uid,
                              .attached = found->attached,
                              .just_detached = (double)found->detached_wall >=
                                               sampler->wall - CLOCK_SLACK_SECONDS,
                              .bytes = (double)found->resident_bytes,
                              .first_seen_at = read_at};
    size_t count = ledger->segments.count;
    const struct segment *known =
        count ? bsearch(&segment, ledger->segments.at, count, sizeof segment, by_id) : NULL;
    if (known && known->creator == segment.creator && known->uid == segment.uid) {
        segment.job = known->job;
        segment.first_seen_at = known->first_seen_at;
    }
    /* Asked again in each sample: a segment can show before its creator is listed or judged. */
    if (!segment.job && (segment.job = job_of_creator(sampler, found, segment.first_seen_at)))
        ledger->changed = true;
    const struct process *creator = ledger_process(ledger, found->creator);
    segment.suspect = !segment.job && !segment.attached && (!creator || creator->gone) &&
                      ran_a_job_at(ledger_user(ledger, found->uid), (double)found->changed_wall);
    return segment;
}

void segments_update(struct sampler *sampler) {
    struct ledger *ledger = &sampler->ledger;
    shm_segments found = {0};
    __typeof__(ledger->segments) judged = {0};
    bool complete = ledger->processes_known && shm_read_segments(sampler->host.proc, &found) == 0;
    double read_at = sampler_clock(sampler);
    VEC_EACH (each, &found) {
        struct segment *segment = VEC_PUSH(&judged);
        if (segment)
            *segment = judge_segment(sampler, each, read_at);
        else
            complete = false;
    }
    VEC_FREE(&found);
    if (!complete) {
        VEC_FREE(&judged);
        ledger->leftovers_known = false;
        return;
    }
    VEC_SORT(&judged, by_id);
    VEC_FREE(&ledger->segments);
    ledger->segments = judged;
}

void segments_look_again(struct sampler *sampler) {
    bool any_apart = false;
    VEC_EACH (job, &sampler->ledger.jobs)
        any_apart |= job->holds.live && job->holds.segment_bytes > 0;
    if (!any_apart)
        return;
    segments_update(sampler);
    totals_gather(&sampler->ledger);
}

struct listing {
    char dir[PATH_MAX];
    shm_files files;
};

static void list_files(void *data) {
    struct listing *listing = data;
    shm_read_files(listing->dir, &listing->files);
}

static void free_listing(void *data) {
    struct listing *listing = data;
    VEC_FREE(&listing->files);
    free(listing);
}

static bool a_job_runs_since(const struct sampler *sampler, uid_t uid, double wall) {
    VEC_EACH (job, &sampler->ledger.jobs)
        if (job->state == JOB_RUNNING && job->uid == uid &&
            wall_at(sampler, job->started_at) <= wall + 1)
            return true;
    return false;
}

static void take_listing(struct sampler *sampler, const struct listing *listing) {
    if (!listing)
        return;
    VEC_EACH (user, &sampler->ledger.users)
        user->file_bytes = 0;
    VEC_EACH (file, &listing->files) {
        struct user *user = ledger_user(&sampler->ledger, file->uid);
        if (ran_a_job_at(user, file->modified_wall) &&
            !a_job_runs_since(sampler, file->uid, file->modified_wall))
            user->file_bytes += file->bytes;
    }
    task_release(&sampler->listing_files);
}

void segments_list_files(struct sampler *sampler) {
    take_listing(sampler, task_result(sampler->listing_files, 0));
    bool any_suspect = false;
    VEC_EACH (user, &sampler->ledger.users)
        any_suspect |= user->file_bytes > 0;
    if (sampler->listing_files || !(sampler->files_wanted || any_suspect) ||
        sampler->ledger.now - sampler->files_listed_at < LISTING_SECONDS)
        return;
    struct listing *listing = calloc(1, sizeof *listing);
    if (!listing)
        return;
    TEXT_FORMAT(listing->dir, "%s/dev/shm", sampler->host.root);
    sampler->files_listed_at = sampler->ledger.now;
    sampler->files_wanted = false;
    sampler->listing_files = task_start(list_files, free_listing, listing);
    take_listing(sampler, sampler_await(sampler, sampler->listing_files));
}
