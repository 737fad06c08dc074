/* Shared memory that needs no process. A SysV segment names its creator, which is proof if that
 * process is tied to a job. A file in /dev/shm names only a user and a time, which make a suspect.
 */
#include "sample/segments.h"

#include "linux/proc.h"
#include "linux/shm.h"
#include "sample/judge.h"

static const double LISTING_SECONDS = 5;
static const double CLOCK_SLACK_SECONDS = 2;

static bool ran_a_job_at(const struct user *user, double wall) {
    return user && wall >= user->first_wall - CLOCK_SLACK_SECONDS &&
           wall <= user->last_wall + CLOCK_SLACK_SECONDS;
}

/* The process that made the segment, if that is tied to a job. */
static const struct process *creator_in_job(const struct pass *pass, const struct ledger *ledger,
                                            const struct shm_segment *found, double first_seen_at) {
    const struct process *creator = ledger_process(ledger, found->creator);
    if (!creator || !verdict_proves_owner(&creator->verdict, creator->uid) ||
        creator->uid != found->uid)
        return NULL;
    /* An older segment comes from an earlier holder of the same PID. */
    double started_at = proc_ticks_to_seconds(creator->start_ticks);
    bool older = first_seen_at < started_at ||
                 (double)found->changed_wall < pass_wall_at(pass, started_at) - CLOCK_SLACK_SECONDS;
    return older ? NULL : creator;
}

static int by_id(const void *a, const void *b) {
    return ORDER(((const struct segment *)a)->id, ((const struct segment *)b)->id);
}

static struct segment judge_segment(const struct pass *pass, struct ledger *ledger,
                                    const struct shm_segment *found, double read_at) {
    struct segment segment = {.id = found->id,
                              .creator = found->creator,
                              .uid = found->uid,
                              .attached = found->attached,
                              .just_detached =
                                  (double)found->detached_wall >= pass->wall - CLOCK_SLACK_SECONDS,
                              .bytes = (double)found->resident_bytes,
                              .first_seen_at = read_at};
    size_t count = ledger->segments.count;
    const struct segment *known =
        count ? bsearch(&segment, ledger->segments.at, count, sizeof segment, by_id) : NULL;
    if (known && known->creator == segment.creator && known->uid == segment.uid) {
        segment.verdict = known->verdict;
        segment.first_seen_at = known->first_seen_at;
    }
    /* A segment can show before its creator is listed, so each sample looks for that again. */
    const struct process *maker =
        segment.verdict.job ? NULL : creator_in_job(pass, ledger, found, segment.first_seen_at);
    const struct job *job = ledger_job(ledger, maker ? maker->verdict.job : segment.verdict.job);
    struct process_facts facts = judge_facts_of(job, segment.uid);
    facts.ties.creator_in_job = maker;
    facts.job_user = maker ? maker->verdict.job_user : facts.job_user;
    segment.verdict = verdict_on_process(segment.verdict, &facts);
    if (!job || !job->subject.who.starter || !verdict_proves_owner(&segment.verdict, segment.uid))
        segment.verdict = (struct verdict){0};
    ledger->changed |= maker != NULL;
    const struct process *creator = ledger_process(ledger, found->creator);
    segment.suspect = !segment.verdict.job && !segment.attached && (!creator || creator->gone) &&
                      ran_a_job_at(ledger_user(ledger, found->uid), (double)found->changed_wall);
    return segment;
}

bool segments_update(struct pass *pass, struct ledger *ledger) {
    shm_segments found = {0};
    __typeof__(ledger->segments) judged = {0};
    bool complete = ledger->processes_known && shm_read_segments(pass->host->proc, &found) == 0;
    double read_at = pass->uptime();
    VEC_EACH (each, &found)
        complete &= VEC_ADD(&judged, judge_segment(pass, ledger, each, read_at)) != NULL;
    VEC_FREE(&found);
    if (!complete) {
        VEC_FREE(&judged);
        return false;
    }
    VEC_SORT(&judged, by_id);
    VEC_FREE(&ledger->segments);
    ledger->segments = judged;
    return true;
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

/* A file that a running job may have written is not suspect. */
static void take_file(const struct pass *pass, struct ledger *ledger, const struct shm_file *file) {
    struct user *user = ledger_user(ledger, file->uid);
    double modified_at = pass_uptime_at(pass, file->modified_wall);
    if (ran_a_job_at(user, file->modified_wall) &&
        !VEC_FIND(job, &ledger->jobs,
                  job->state == JOB_RUNNING && job->identity.user == file->uid &&
                      job->identity.started_at <= modified_at + 1))
        user->file_bytes += file->bytes;
}

void segments_list_files(struct shm_listing *state, struct pass *pass, struct ledger *ledger) {
    bool due = !state->task && pass->now - state->listed_at >= LISTING_SECONDS &&
               VEC_FIND(user, &ledger->users, user->file_bytes > 0 || user->files_wanted);
    struct listing *listing = due ? calloc(1, sizeof *listing) : NULL;
    if (listing) {
        TEXT_FORMAT(listing->dir, "%s/dev/shm", pass->host->root);
        state->listed_at = pass->now;
        VEC_EACH (user, &ledger->users)
            user->files_wanted = false;
    }
    listing = pass_run_task(pass, &state->task, list_files, free_listing, listing);
    if (!listing)
        return;
    VEC_EACH (user, &ledger->users)
        user->file_bytes = 0;
    VEC_EACH (file, &listing->files)
        take_file(pass, ledger, file);
    task_release(&state->task);
}
