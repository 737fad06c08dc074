/* The startd is the one source of sizes and identities that no job can write. A question costs more
 * than a whole sample, so it is asked when a job comes or goes, and then only until the two agree.
 */
#include "sample/startd_query.h"

#include "account/totals.h"
#include "condor/startd.h"
#include "sample/scan.h"

static const double SHORTEST_QUIET_SECONDS = 1, LONGEST_QUIET_SECONDS = 300;
static const double SETTLED_SECONDS = 3600; /* Only this regular query finds a claim with no job. */
static const double STILL_SECONDS = 60;     /* A startd that has not run for so long may be hung. */
static const double RETRY_SECONDS = 5;      /* The longest quiet while an answer is missing. */
static const double SILENT_SECONDS = 8;     /* A question that takes longer means a hung startd. */

struct asked_job {
    uint32_t serial;
    pid_t starter;
    uint64_t starter_ticks;
};

struct question {
    int proc;
    const char *root;
    struct process startd;
    bool wants_config, reads_rules;
    VEC(struct asked_job) jobs;

    bool config_read, answered;
    struct condor_config config;
    slot_ads slots;
    struct condor condor;
};

static void ask(void *data) {
    struct question *question = data;
    const struct process *daemon = &question->startd;
    AUTO_CLOSE int startd = daemon->pid ? scan_open(question->proc, daemon) : -1;
    struct condor *condor = &question->condor;
    *condor = condor_find_tools(question->root, startd);
    if (question->wants_config)
        question->config_read =
            (!daemon->pid && !condor->dir[0]) || condor_read_config(condor, &question->config);
    if (!daemon->pid || (question->wants_config && !question->config_read))
        return;
    question->answered = startd_read_slots(condor, question->config.address_file,
                                           question->reads_rules, &question->slots) &&
                         proc_is_alive(question->proc, daemon->pid, daemon->start_ticks);
    /* An ad is sure to be a job's only if that job ran both before and after the query. */
    VEC_KEEP(job, &question->jobs, proc_is_alive(question->proc, job->starter, job->starter_ticks));
}

static void free_question(void *data) {
    struct question *question = data;
    file_close(&question->proc);
    VEC_FREE(&question->jobs);
    VEC_FREE(&question->slots);
    VEC_FREE(&question->config.execute);
    free(question);
}

static bool identify(struct job *job, const slot_ads *slots) {
    bool found = false;
    struct identity *who = &job->subject.who;
    VEC_EACH (ad, slots) {
        if (!ad->who.global_job_id[0] || !text_equal(ad->who.slot, who->slot) ||
            (ad->who.starter && ad->who.starter != who->starter) ||
            (who->global_job_id[0] && !text_equal(ad->who.global_job_id, who->global_job_id)))
            continue;
        TEXT_COPY(who->name, ad->who.name);
        TEXT_COPY(who->job_id, ad->who.job_id);
        TEXT_COPY(who->global_job_id, ad->who.global_job_id);
        TEXT_COPY(who->owner, ad->who.owner);
        TEXT_COPY(who->user, ad->who.user);
        job->sizes.allocated_bytes = ad->memory_bytes;
        /* A request may be an expression, whose value has moved on since the match. */
        job->sizes.requested_bytes =
            ad->requested_bytes <= ad->memory_bytes ? ad->requested_bytes : NAN;
        job->sizes.request_told = !isnan(ad->requested_bytes);
        job->sizes.cpus = fmax(ad->cpus, 0);
        job->subject.may_be_cut_short = ad->may_be_cut_short ?: job->subject.may_be_cut_short;
        job->subject.access_point_agrees = ad->access_point_agrees;
        found = true;
    }
    return found;
}

static void set_answering(struct startd_link *link, bool answering, const char *problem) {
    link->answering = answering ? TRUTH_YES : TRUTH_NO;
    if (!answering)
        LOG_ONCE(&link->said_silent, LOG_WARNING,
                 "the startd does not answer, so new jobs' sizes are unknown: %s", problem);
    else if (link->said_silent)
        log_line(LOG_NOTICE, "the startd answers again");
    link->said_silent = !answering;
}

static void take_answer(struct startd_link *link, struct ledger *ledger,
                        struct question *question) {
    bool same_startd =
        question->startd.pid == link->pid && question->startd.start_ticks == link->start_ticks;
    if (question->config_read && same_startd) {
        link->config_current = true;
        TEXT_COPY(link->config.address_file, question->config.address_file);
        TEXT_COPY(link->config.history_file, question->config.history_file);
        TEXT_COPY(link->config.base_cgroup, question->config.base_cgroup);
    }
    VEC_EACH (asked, &question->jobs) {
        struct job *job = ledger_job(ledger, asked->serial);
        if (job && question->answered)
            ledger->changed |= identify(job, &question->slots);
    }
    if (!same_startd || !link->pid)
        return;
    set_answering(link, question->answered, question->condor.problem);
    VEC_FREE(&link->slots);
    link->slots = question->slots;
    question->slots = (slot_ads){0};
}

void startd_query_collect(struct startd_link *link, struct layout *layout, const struct pass *pass,
                          struct ledger *ledger) {
    struct question *question = task_result(link->question, 0);
    if (question) {
        take_answer(link, ledger, question);
        VEC_EACH (dir, &question->config.execute)
            link->config_current &= layout_add_execute(layout, pass->host, dir->path);
        task_release(&link->question);
    } else if (link->question && link->pid && ledger->now - link->asked_at > SILENT_SECONDS) {
        set_answering(link, false, "condor_status hangs");
    }
}

void startd_query_preview(const struct startd_link *link, struct job *copy) {
    const struct question *question = task_result(link->question, 0);
    if (question && question->answered &&
        VEC_FIND(asked, &question->jobs, asked->serial == copy->serial))
        identify(copy, &question->slots);
}

static void follow_startd(struct startd_link *link, const struct ledger *ledger) {
    const struct process *oldest = NULL;
    size_t count = 0;
    VEC_EACH (process, &ledger->processes) {
        if (process->role != ROLE_STARTD || process->defunct)
            continue;
        count++;
        if (!oldest || process->start_ticks < oldest->start_ticks)
            oldest = process;
    }
    if (count > 1)
        LOG_ONCE(&link->said_many, LOG_WARNING,
                 "%zu startds run here; only the oldest is asked for its slots' sizes", count);
    if (oldest && oldest->ran)
        link->ran_at = ledger->now;
    if (!oldest) {
        LOG_ONCE(&link->said_none, LOG_NOTICE,
                 "no HTCondor startd runs here as root; giving the node's values alone");
        link->pid = 0;
        link->start_ticks = 0;
        link->answering = TRUTH_NO;
    } else if (oldest->pid != link->pid || oldest->start_ticks != link->start_ticks) {
        link->pid = oldest->pid;
        link->start_ticks = oldest->start_ticks;
        link->answering = TRUTH_UNKNOWN;
        link->config_current = link->said_none = false;
        link->starts_and_ends = UINT64_MAX; /* All of its slots are new. */
    }
}

static bool runs_under_startd(const struct startd_link *link, const struct job *job) {
    return job->state == JOB_RUNNING && job->identity.startd == link->pid &&
           job->subject.who.starter_ticks >= link->start_ticks;
}

/* A busy startd may give the slots without the jobs' ads, which hold the requests. */
static bool lacks_details(const struct startd_link *link, const struct job *job) {
    return !job->subject.who.user[0] ||
           (link->reads_rules && job->subject.may_be_cut_short == TRUTH_UNKNOWN) ||
           (!job->sizes.request_told && isnan(job->sizes.requested_bytes));
}

/* A claim outlasts its job for a while, and the sums change once more when it is given up. */
static bool is_settled(const struct startd_link *link, const struct ledger *ledger) {
    size_t jobs = 0, taken = 0;
    VEC_EACH (job, &ledger->jobs) {
        if (runs_under_startd(link, job) && lacks_details(link, job))
            return false;
        jobs += runs_under_startd(link, job);
    }
    VEC_EACH (ad, &link->slots)
        taken += ad->claimed && !ad->partitionable;
    return link->answering == TRUTH_YES && jobs == taken;
}

static bool question_is_due(const struct startd_link *link, const struct ledger *ledger) {
    if (link->question || (!link->pid && link->config_current))
        return false;
    /* A job whose id is unknown is asked about again soon. Other missing details wait for the next
     * regular query. */
    bool missing = (link->pid && link->answering != TRUTH_YES) ||
                   VEC_FIND(job, &ledger->jobs,
                            runs_under_startd(link, job) && !job->subject.who.global_job_id[0]);
    double quiet = missing                    ? fmin(link->quiet_seconds, RETRY_SECONDS)
                   : is_settled(link, ledger) ? SETTLED_SECONDS
                                              : link->quiet_seconds;
    double now = ledger->now;
    return link->starts_and_ends != ledger->starts_and_ends ||
           now - link->asked_at >= quiet * 0.95 ||
           now - fmax(link->asked_at, link->ran_at) >= STILL_SECONDS;
}

void startd_query_ask(struct startd_link *link, const struct host *host,
                      const struct ledger *ledger) {
    struct question *question = question_is_due(link, ledger) ? calloc(1, sizeof *question) : NULL;
    if (!question)
        return;
    question->proc = fcntl(host->proc, F_DUPFD_CLOEXEC, 0);
    question->root = host->root;
    question->startd = (struct process){.pid = link->pid, .start_ticks = link->start_ticks};
    question->wants_config = !link->config_current;
    question->reads_rules = link->reads_rules;
    TEXT_COPY(question->config.address_file, link->config.address_file);
    VEC_EACH (job, &ledger->jobs)
        if (runs_under_startd(link, job) && lacks_details(link, job))
            VEC_ADD(&question->jobs, (struct asked_job){job->serial, job->subject.who.starter,
                                                        job->subject.who.starter_ticks});
    link->question = task_start(ask, free_question, question);
    link->asked_at = ledger->now;
    link->quiet_seconds = link->starts_and_ends != ledger->starts_and_ends
                              ? SHORTEST_QUIET_SECONDS
                              : fmin(fmax(link->quiet_seconds * 4, 2), LONGEST_QUIET_SECONDS);
    link->starts_and_ends = ledger->starts_and_ends;
}

void startd_query_sum_slots(struct startd_link *link, struct amount smallest_request,
                            struct ledger *ledger) {
    double *node = ledger->node.value;
    if (ledger->processes_known)
        follow_startd(link, ledger);
    bool known = ledger->processes_known && link->answering != TRUTH_UNKNOWN;
    node[NODE_STARTD_UP] = known ? (double)(link->answering == TRUTH_YES) : NAN;
    node[NODE_ALLOCATED] = node[NODE_UNALLOCATED] = node[NODE_STRANDED] =
        node[NODE_STARTD_UP] == 1 ? 0 : NAN;
    double smallest = amount_of(smallest_request, node[NODE_TOTAL]);
    VEC_EACH (ad, &link->slots) {
        bool taken = ad->claimed && !ad->partitionable;
        node[NODE_ALLOCATED] += taken ? ad->memory_bytes : 0;
        /* A backfill slot has no memory of its own. Its jobs take what the primary slots have. */
        if (taken == ad->backfill)
            node[NODE_UNALLOCATED] += taken ? -ad->memory_bytes : ad->memory_bytes;
        if (ad->partitionable && !ad->backfill)
            node[NODE_STRANDED] += totals_stranded(ad->memory_bytes, ad->cpus, smallest);
    }
    node[NODE_UNALLOCATED] = at_least_zero(node[NODE_UNALLOCATED]);
    if (node[NODE_STRANDED] > node[NODE_UNALLOCATED])
        node[NODE_STRANDED] = node[NODE_UNALLOCATED];
}
