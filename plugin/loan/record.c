#include "loan/record.h"

#include "loan/elastic.h"
#include "loan/table.h"

/* One sample meets a new job, and the next has the startd's word on it. Samples are counted, since
 * collectd may have hung in between. */
static const double NAMING_SAMPLES = 4, NAMING_SECONDS = 10, LONGEST_NAMING_SECONDS = 600;

static const double STOP_SECONDS = 60;

/* A job that will get no loan has no memory.high, so only a sample can find it nearly full. */
static const double NEARLY_FULL = 0.95;

static struct tags tags_of(const struct loan_record *record) {
    return (struct tags){record->journal->run_dir, record->host->boot_id};
}

static void write_line(struct loan_record *record, struct loan_change change) {
    struct decision decision = change.decision;
    struct action action = {.threshold = VALUE_COUNT};
    TEXT_COPY(action.name, LOAN_DECISION_NAMES[change.kind]);
    change.incident.action = &action;
    decision.late_seconds = clock_uptime() - change.at;
    decision_record(record->journal, &change.incident, &decision);
    if (decision.outcome != OUTCOME_PUT_OFF)
        record->outcomes[change.kind][decision.outcome]++;
}

/* Returns whether the run has its tag now, and had none before. */
static bool tag_as_borrower(const struct loan_record *record, const struct identity *who) {
    json_auto_t *earlier = tag_load(tags_of(record), TAG_LOAN, who);
    if (earlier)
        return false;
    struct builder tag = builder_begin_for_boot(record->host->boot_id);
    tags_sweep(tags_of(record), record->host->proc);
    return tag_set(tags_of(record), TAG_LOAN, who, &tag);
}

/* cgroup v1 refuses a limit below what a job holds, so there the startd must stop the job. */
static void hold(const struct loan_record *record, const struct loan_change *change,
                 const struct subject *job) {
    double values[VALUE_COUNT];
    char reason[HOLD_REASON_SIZE];
    memcpy(values, job->value, sizeof values);
    values[SLOT_USED] = change->incident.evidence[SLOT_USED];
    if (elastic_hold_reason(values, true, reason, sizeof reason))
        tag_stop(tags_of(record), record->host->proc, &job->who, reason, STOP_SECONDS);
}

/* A job that checkpoints has had other cgroups than the one that a sample met. */
static bool is_for(const struct loan_change *change, const struct subject *job) {
    return job->cgroup_inode == change->cgroup_inode ||
           (text_equal(job->who.slot, change->incident.who.slot) && job->ran_from < change->at &&
            change->at < job->ran_until && isfinite(job->ran_until));
}

/* Returns false if the change must wait for its job's name. */
static bool write_change(struct loan_record *record, struct loan_change *change,
                         const struct view *view, bool at_once) {
    const struct subject *running = VEC_FIND(job, &view->jobs, is_for(change, job));
    const struct subject *job =
        running ? running : VEC_FIND(ended, &view->ended, is_for(change, ended));
    double patience =
        change->samples_waited < NAMING_SAMPLES ? LONGEST_NAMING_SECONDS : NAMING_SECONDS;
    if (!(job && job->who.job_id[0]) && !at_once && clock_uptime() - change->at < patience)
        return false;
    if (job) {
        change->incident.who = job->who;
        change->incident.evidence[SLOT_ALLOCATED] =
            fmax(job->value[SLOT_ALLOCATED], change->incident.evidence[SLOT_ALLOCATED]);
    }
    if (running && change->kind == DECISION_LEND && change->decision.outcome == OUTCOME_DONE)
        tag_as_borrower(record, &running->who);
    if (running && change->decision.outcome == OUTCOME_DONE &&
        change->kind == DECISION_OPPORTUNISTIC)
        tag_as_opportunistic(tags_of(record), record->host->proc, &running->who);
    if (running && change->decision.outcome == OUTCOME_DONE && change->kind == DECISION_GUARANTEE)
        tag_as_promoted(tags_of(record), &running->who, change->at - running->ran_from);
    if (running && change->kind == DECISION_STOP && record->host->cgroups.v1)
        hold(record, change, running);
    write_line(record, *change);
    return true;
}

void loan_record_changes(struct loan_record *record, const struct view *view, bool all) {
    VEC_KEEP(change, &record->unnamed, !write_change(record, change, view, all));
    if (!record->unnamed.count)
        VEC_FREE(&record->unnamed);
}

/* A cgroup that could not be read has no cache figure, and must not pass for one with no limit. */
static bool has_no_limit(const struct subject *job) {
    return isnan(job->value[SLOT_LIMIT]) && !(job->cgroup_inode && isnan(job->value[SLOT_CACHE]));
}

static struct decision decide(const struct loan_record *record, const struct subject *job,
                              bool paused) {
    enum exemption exemption = exemption_of(&record->policy->exempt, &job->who);
    if (paused)
        return (struct decision){OUTCOME_PUT_OFF, .why = "actions are paused"};
    if (exemption > EXEMPT_MAYBE)
        return (struct decision){OUTCOME_REFUSED, .why = "the job is exempt"};
    if (exemption == EXEMPT_MAYBE)
        return (struct decision){OUTCOME_PUT_OFF, .why = "the job may be exempt"};
    if (!(job->value[NODE_HEADROOM] > 0))
        return (struct decision){OUTCOME_PUT_OFF, .why = "the node has nothing to lend"};
    if (job->value[SLOT_USED_RATIO] > record->factor)
        return (struct decision){OUTCOME_PUT_OFF, .why = "it is past what LendFactor allows"};
    bool live = option_is_live(record->policy, record->policy->lend);
    return (struct decision){.outcome = live ? OUTCOME_DONE : OUTCOME_DRY_RUN};
}

static bool is_run(const struct decided_run *run, const struct subject *job) {
    return run->starter == job->who.starter && run->starter_ticks == job->who.starter_ticks;
}

/* Each run gets one line for each outcome in a row, and none once it has its loan. */
static void consider(struct loan_record *record, const struct subject *job, bool paused) {
    struct decided_run *run = VEC_FIND(each, &record->decided, is_run(each, job));
    struct decision decision = decide(record, job, paused);
    if (run && (run->outcome != OUTCOME_PUT_OFF || decision.outcome == OUTCOME_PUT_OFF))
        return;
    json_auto_t *lent = tag_load(tags_of(record), TAG_LOAN, &job->who);
    if (!lent && decision.outcome == OUTCOME_DONE && !tag_as_borrower(record, &job->who))
        decision = (struct decision){OUTCOME_FAILED, .why = "its tag cannot be stored"};
    if (run || (run = VEC_PUSH(&record->decided)))
        *run = (struct decided_run){job->who.starter, job->who.starter_ticks,
                                    lent ? OUTCOME_DONE : decision.outcome};
    if (lent)
        return;
    struct loan_change change = {DECISION_LEND, job->cgroup_inode, clock_uptime(),
                                 .decision = decision, .incident.who = job->who};
    memcpy(change.incident.evidence, job->value, sizeof job->value);
    TEXT_FORMAT(
        change.incident.reason, "it uses %s of %s%s, and the node has %s of headroom",
        show(job->value[SLOT_USED], UNIT_BYTES).text,
        show(has_no_limit(job) ? job->value[SLOT_ALLOCATED] : job->value[SLOT_LIMIT], UNIT_BYTES)
            .text,
        has_no_limit(job) ? " with no limit" : "",
        show(job->value[NODE_HEADROOM], UNIT_BYTES).text);
    /* A job can fill its slot before the startd has named it. */
    if (job->who.job_id[0] || !job->cgroup_inode || !VEC_ADD(&record->unnamed, change))
        write_line(record, change);
}

void loan_record_sample(struct loan_record *record, const struct view *view, bool paused) {
    const struct policy *policy = record->policy;
    VEC_EACH (change, &record->unnamed)
        change->samples_waited++;
    if (!policy->lend.on || !view->sampled)
        return;
    VEC_EACH (job, &view->jobs) {
        const double *value = job->value;
        /* Where a job with a limit may borrow, the lender's thread decides and tells. */
        if (has_no_limit(job) ? value[SLOT_EXCEEDED] > 0
                              : value[SLOT_USED] >= NEARLY_FULL * value[SLOT_LIMIT] &&
                                    decide(record, job, paused).outcome != OUTCOME_DONE)
            consider(record, job, paused);
    }
    if (view->complete)
        VEC_KEEP(run, &record->decided, VEC_FIND(job, &view->jobs, is_run(run, job)));
}

/* The limit alone does not tell, as a site may give every job one above its allocation. */
bool job_is_on_loan(struct tags tags, const struct host *host, const struct target *job) {
    if (isnan(job->value[SLOT_LIMIT])) {
        json_auto_t *tag = tag_load(tags, TAG_LOAN, &job->who);
        return tag && !(job->value[NODE_HEADROOM] <= 0);
    }
    AUTO_CLOSE int cgroup = cgroup_open(&host->cgroups, job->cgroup);
    struct stat status;
    return cgroup >= 0 && fstat(cgroup, &status) == 0 &&
           !isnan(loan_table_own_limit(tags.run_dir, tags.boot_id, status.st_ino));
}
