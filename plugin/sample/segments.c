/* Shared memory that needs no process. A SysV segment names its creator, which is proof if we saw
 * that process in a job. A file in /dev/shm names only a user and a time, which make a suspect. */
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
    facts.signs.creator_in_job = maker;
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
    VEC_EACH (each, &found) {
        struct segment *segment = VEC_PUSH(&judged);
        if (segment)
            *segment = judge_segment(pass, ledger, each, read_at);
        else
            complete = false;
    }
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

static bool a_job_runs_since(const struct ledger *ledger, uid_t uid, double uptime) {
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_RUNNING && job->identity.user == uid &&
            job->identity.started_at <= uptime + 1)
            return true;
    return false;
}

static void take_listing(struct task **task, const struct pass *pass, struct ledger *ledger,
                         const struct listing *listing) {
    if (!listing)
        return;
    VEC_EACH (user, &ledger->users)
        user->file_bytes = 0;
    VEC_EACH (file, &listing->files) {
        struct user *user = ledger_user(ledger, file->uid);
        if (ran_a_job_at(user, file->modified_wall) &&
            !a_job_runs_since(ledger, file->uid, pass_uptime_at(pass, file->modified_wall)))
            user->file_bytes += file->bytes;
    }
    task_release(task);
}

void segments_list_files(struct shm_listing *state, struct pass *pass, struct ledger *ledger) {
    take_listing(&state->task, pass, ledger, task_result(state->task, 0));
    bool any_suspect = false;
    double latest_end_wall = 0;
    VEC_EACH (user, &ledger->users) {
        any_suspect |= user->file_bytes > 0;
        latest_end_wall = fmax(latest_end_wall, user->last_wall);
    }
    bool due = !state->task && (any_suspect || latest_end_wall != state->latest_end_wall) &&
               pass->now - state->listed_at >= LISTING_SECONDS;
    struct listing *listing = due ? calloc(1, sizeof *listing) : NULL;
    if (!listing)
        return;
    TEXT_FORMAT(listing->dir, "%s/dev/shm", pass->host->root);
    *state = (struct shm_listing){task_start(list_files, free_listing, listing), pass->now,
                                  latest_end_wall};
    take_listing(&state->task, pass, ledger, pass_await(pass, state->task));
}
