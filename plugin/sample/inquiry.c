/* The startd is the one source of sizes and identities that no job can write. A question costs more
 * than a whole sample, so it is asked when a job comes or goes, and ever more rarely after that. */
#include "account/totals.h"
#include "base/file.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "sample/steps.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>

static const double SHORTEST_QUIET_SECONDS = 1, LONGEST_QUIET_SECONDS = 300;
static const double STILL_SECONDS = 60; /* A startd that has not run for so long may be hung. */
static const double RETRY_SECONDS = 5;  /* The longest quiet while an answer is missing. */
static const double SILENT_SECONDS = 8; /* A question that takes longer means a hung startd. */

struct asked_job {
    uint32_t serial;
    pid_t starter;
    uint64_t starter_ticks;
    bool outlived; /* It ran from before the question to after it, so its slot's ad is its own. */
};

struct question {
    int proc;
    const char *root;
    struct process startd;
    bool wants_config;
    VEC(struct asked_job) jobs;

    bool config_read, answered;
    struct condor_config config;
    slot_ads slots;
    char problem[PROBLEM_SIZE];
};

static void ask(void *data) {
    struct question *question = data;
    const struct process *daemon = &question->startd;
    AUTO_CLOSE int startd = daemon->pid ? scan_open(question->proc, daemon) : -1;
    struct condor_tools tools = condor_find_tools(question->root, startd);
    if (question->wants_config)
        question->config_read = (!daemon->pid && !tools.dir[0]) ||
                                condor_read_config(&tools, &question->config, question->problem);
    if (!daemon->pid || (question->wants_config && !question->config_read))
        return;
    question->answered = startd_read_slots(&tools, question->config.address_file, &question->slots,
                                           question->problem) &&
                         proc_is_alive(question->proc, daemon->pid, daemon->start_ticks);
    VEC_EACH (job, &question->jobs)
        job->outlived = proc_is_alive(question->proc, job->starter, job->starter_ticks);
}

static void free_question(void *data) {
    struct question *question = data;
    file_close(&question->proc);
    VEC_FREE(&question->jobs);
    VEC_FREE(&question->slots);
    VEC_FREE(&question->config.execute);
    free(question);
}

static void identify(struct ledger *ledger, struct job *job, const slot_ads *slots) {
    struct identity *who = &job->subject.who;
    VEC_EACH (ad, slots) {
        if (!ad->global_job_id[0] || !text_equal(ad->slot, who->slot) ||
            (ad->starter && ad->starter != who->starter) ||
            (who->global_job_id[0] && !text_equal(ad->global_job_id, who->global_job_id)))
            continue;
        TEXT_COPY(who->name, ad->name);
        TEXT_COPY(who->job_id, ad->job_id);
        TEXT_COPY(who->global_job_id, ad->global_job_id);
        TEXT_COPY(who->owner, ad->owner);
        TEXT_COPY(who->user, ad->user);
        job->subject.value[SLOT_ALLOCATED] = ad->memory_bytes;
        /* A request may be an expression, whose value has moved on since the match. */
        job->subject.value[SLOT_REQUESTED] =
            ad->requested_bytes <= ad->memory_bytes ? ad->requested_bytes : NAN;
        job->request_told = !isnan(ad->requested_bytes);
        ledger->changed = true;
    }
}

static void set_answering(struct sampler *sampler, bool answering, const char *problem) {
    sampler->startd.answering = answering ? TRUTH_YES : TRUTH_NO;
    if (!answering)
        LOG_ONCE(&sampler->said.startd_silent, LOG_WARNING,
                 "the startd does not answer, so new jobs' sizes are unknown: %s", problem);
    else if (sampler->said.startd_silent)
        log_line(LOG_NOTICE, "the startd answers again");
    sampler->said.startd_silent = !answering;
}

static void take_answer(struct sampler *sampler, struct question *question) {
    struct startd_link *link = &sampler->startd;
    bool same_startd =
        question->startd.pid == link->pid && question->startd.start_ticks == link->start_ticks;
    if (question->config_read && same_startd) {
        link->config_current = true;
        TEXT_COPY(link->config.address_file, question->config.address_file);
        TEXT_COPY(link->config.history_file, question->config.history_file);
    }
    VEC_EACH (dir, &question->config.execute)
        daemons_add_execute(sampler, dir->path);
    VEC_EACH (asked, &question->jobs) {
        struct job *job = ledger_job(&sampler->ledger, asked->serial);
        if (job && asked->outlived && question->answered)
            identify(&sampler->ledger, job, &question->slots);
    }
    if (!same_startd || !link->pid)
        return;
    set_answering(sampler, question->answered, question->problem);
    VEC_FREE(&link->slots);
    link->slots = question->slots;
    question->slots = (slot_ads){0};
}

void inquiry_collect(struct sampler *sampler) {
    struct startd_link *link = &sampler->startd;
    struct question *question = task_result(link->question, 0);
    if (question) {
        take_answer(sampler, question);
        task_release(&link->question);
    } else if (link->question && link->pid &&
               sampler->ledger.now - link->asked_at > SILENT_SECONDS) {
        set_answering(sampler, false, "condor_status hangs");
    }
}

static void follow_startd(struct sampler *sampler) {
    struct startd_link *link = &sampler->startd;
    const struct process *oldest = NULL;
    size_t count = 0;
    VEC_EACH (process, &sampler->ledger.processes) {
        if (process->standing != STANDING_STARTD || process->defunct)
            continue;
        count++;
        if (!oldest || process->start_ticks < oldest->start_ticks)
            oldest = process;
    }
    if (count > 1)
        LOG_ONCE(&sampler->said.many_startds, LOG_WARNING,
                 "%zu startds run here; only the oldest is asked for its slots' sizes", count);
    if (oldest && oldest->ran)
        link->ran_at = sampler->ledger.now;
    if (!oldest) {
        LOG_ONCE(&sampler->said.no_startd, LOG_NOTICE,
                 "no HTCondor startd runs here as root; giving the node's values alone");
        link->pid = 0;
        link->start_ticks = 0;
        link->answering = TRUTH_NO;
    } else if (oldest->pid != link->pid || oldest->start_ticks != link->start_ticks) {
        link->pid = oldest->pid;
        link->start_ticks = oldest->start_ticks;
        link->answering = TRUTH_UNKNOWN;
        link->config_current = sampler->said.no_startd = false;
        link->slots_changed = true;
    }
}

static bool runs_under_startd(const struct sampler *sampler, const struct job *job) {
    return job->state == JOB_RUNNING && job->startd == sampler->startd.pid &&
           job->subject.who.starter_ticks >= sampler->startd.start_ticks;
}

static bool awaits_identity(const struct sampler *sampler, const struct job *job) {
    return runs_under_startd(sampler, job) && !job->subject.who.global_job_id[0];
}

/* A busy startd may give the slots without the jobs' ads. That is worth no question of its own. */
static bool awaits_request(const struct sampler *sampler, const struct job *job) {
    return runs_under_startd(sampler, job) &&
           (!job->subject.who.user[0] ||
            (!job->request_told && isnan(job->subject.value[SLOT_REQUESTED])));
}

static bool question_is_due(const struct sampler *sampler) {
    const struct startd_link *link = &sampler->startd;
    if (link->question || (!link->pid && link->config_current))
        return false;
    bool missing = link->pid && link->answering != TRUTH_YES;
    VEC_EACH (job, &sampler->ledger.jobs)
        missing |= awaits_identity(sampler, job);
    double quiet = missing ? fmin(link->quiet_seconds, RETRY_SECONDS) : link->quiet_seconds;
    double now = sampler->ledger.now;
    return link->slots_changed || now - link->asked_at >= quiet * 0.95 ||
           now - fmax(link->asked_at, link->ran_at) >= STILL_SECONDS;
}

void inquiry_ask(struct sampler *sampler) {
    struct startd_link *link = &sampler->startd;
    struct question *question = question_is_due(sampler) ? calloc(1, sizeof *question) : NULL;
    if (!question)
        return;
    question->proc = fcntl(sampler->host.proc, F_DUPFD_CLOEXEC, 0);
    question->root = sampler->host.root;
    question->startd = (struct process){.pid = link->pid, .start_ticks = link->start_ticks};
    question->wants_config = !link->config_current;
    TEXT_COPY(question->config.address_file, link->config.address_file);
    VEC_EACH (job, &sampler->ledger.jobs) {
        bool awaits = awaits_identity(sampler, job) || awaits_request(sampler, job);
        struct asked_job *asked = awaits ? VEC_PUSH(&question->jobs) : NULL;
        if (asked)
            *asked = (struct asked_job){job->serial, job->subject.who.starter,
                                        job->subject.who.starter_ticks, false};
    }
    link->question = task_start(ask, free_question, question);
    link->asked_at = sampler->ledger.now;
    link->quiet_seconds = link->slots_changed
                              ? SHORTEST_QUIET_SECONDS
                              : fmin(fmax(link->quiet_seconds * 4, 2), LONGEST_QUIET_SECONDS);
    link->slots_changed = false;
}

void inquiry_sum_slots(struct sampler *sampler) {
    const struct startd_link *link = &sampler->startd;
    double *node = sampler->ledger.node.value;
    if (sampler->ledger.processes_known)
        follow_startd(sampler);
    bool known = sampler->ledger.processes_known && link->answering != TRUTH_UNKNOWN;
    node[NODE_STARTD_UP] = known ? (double)(link->answering == TRUTH_YES) : NAN;
    node[NODE_ALLOCATED] = node[NODE_UNALLOCATED] = node[NODE_STRANDED] =
        node[NODE_STARTD_UP] == 1 ? 0 : NAN;
    double smallest = amount_of(sampler->options.smallest_request, node[NODE_TOTAL]);
    VEC_EACH (ad, &link->slots) {
        node[ad->claimed && !ad->partitionable ? NODE_ALLOCATED : NODE_UNALLOCATED] +=
            ad->memory_bytes;
        if (ad->partitionable)
            node[NODE_STRANDED] += totals_stranded(ad->memory_bytes, ad->cpus, smallest);
    }
}
